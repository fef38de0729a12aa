// The findings of the `fault` watch on single cards.
#pragma once

#include <set>
#include <string>

#include "gpus/memo.hpp"
#include "gpus/survey.hpp"
#include "plugin.hpp"

namespace nvidia::gpus {

inline constexpr const char* kFault = "fault";

struct LostCards {
  std::set<std::string, std::less<>> uuids;
  size_t unnamed = 0;
};

LostCards report_lost_cards(const Step& step, const Survey& survey, const Memo& memo);

// Cards that have a row, but that the driver says are sick.
void report_sick_cards(const Step& step, const Survey& survey, const Memo& memo);

}  // namespace nvidia::gpus
