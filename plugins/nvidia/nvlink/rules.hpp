// The watches of `nvlink`. `known` is the card's entry in the memo.
#pragma once

#include <string>
#include <vector>

#include "nvlink/reading.hpp"
#include "nvlink/surroundings.hpp"
#include "plugin.hpp"

namespace nvidia::nvlink {

inline constexpr const char* kDown = "nvlink-down";
inline constexpr const char* kErrors = "nvlink-errors";

// What is down that should be up, in words that follow the card's name. Empty if nothing is.
std::string links_down(const CardLinks& card, const std::vector<CardLinks>& cards,
                       const Surroundings& around, const Entry& known);

// For a card with nothing down: whether that rests on links that may or may not lead to MIG.
bool is_excused_by_guess(const CardLinks& card, const std::vector<CardLinks>& cards,
                         Surroundings around, const Entry& known);

void learn_links(const CardLinks& card, const Surroundings& around, Entry& known);

void judge_errors(const Step& step, const CardLinks& card, Entry& known);

}  // namespace nvidia::nvlink
