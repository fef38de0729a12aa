// Questions to the history. Everything here throws UserError.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "output/formats/sheet.hpp"
#include "server/store/database.hpp"

namespace gpusonde::store {

struct Question {
  Time from;
  Time to;
  std::string host;  // Each is empty for any.
  std::string gpu;   // A UUID, or 8 or more of its characters.
  std::string user;
  std::string output;       // Of samples: COLLECTOR:OUTPUT, or "all". Empty for the cards' own.
  std::string kind;         // Of events.
  std::string by = "user";  // Of usage.
  int64_t step = 0;         // Of samples: 1, 300 or 3600, or 0 for the finest that is not too many.

  // From "from", "to" and so on, as flags and parameters give them. `span` is for a missing "from".
  static Question of(const std::map<std::string, std::string>& words, Seconds span);
};

// Each card's in order of time. Returns their step.
int64_t ask_samples(Database& history, const Question& question, Sheet& sheet);
// The newest first.
void ask_events(Database& history, const Question& question, Sheet& sheet);
// Days and months in order, and else the largest first. CSV names the range in each row.
void ask_usage(Database& history, const Question& question, Sheet& sheet);
// The question's range in whole hours, as usage counts it.
std::pair<Time, Time> hours_of(const Question& question);
// The cards in each state, as means over a step that suits a chart. Returns the step.
int64_t ask_counts(Database& history, const Question& question, Sheet& sheet);

}  // namespace gpusonde::store
