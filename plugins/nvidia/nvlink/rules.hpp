// The watches of `nvlink`. `known` is the card's entry in the memo.
#pragma once

#include <string>
#include <vector>

#include "nvlink/reading.hpp"
#include "plugin.hpp"

namespace nvidia::nvlink {

inline constexpr const char* kDown = "nvlink-down";
inline constexpr const char* kErrors = "nvlink-errors";

// What is down that should be up, in words that follow the card's name. Empty if nothing is.
std::string links_down(const Card& card, const std::vector<Card>& cards, const Entry& known);

void learn_links(const Card& card, Entry& known);

void judge_errors(const Step& step, const Card& card, Entry& known);

}  // namespace nvidia::nvlink
