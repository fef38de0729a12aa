// Questions to the history. Everything here throws UserError.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "output/formats/json_value.hpp"
#include "output/formats/sheet.hpp"
#include "server/store/database.hpp"

namespace gpusonde::store {

struct Question {
  Time from;
  Time to;
  bool has_own_from = false;  // Else a question about a job is about all of it.
  // Each is empty for any.
  std::string host;  // Names, ranges and patterns.
  std::string gpu;   // A UUID, 8 or more of its characters, or a serial number.
  std::string user;
  std::string job;
  bool is_strict = false;   // A host, card or job that the history lacks is then an error.
  std::string output;       // Of samples: COLLECTOR:OUTPUT, or "all". Empty for the cards' own.
  std::string kind;         // Of events.
  std::string by = "user";  // Of usage.
  int64_t step = 0;         // Of samples: 1, 300 or 3600, or 0 for the finest that is not too many.

  // From "from", "to" and so on, as flags and parameters give them. `span` is for a missing "from".
  static Question of(const std::map<std::string, std::string>& words, Seconds span);
};

// Each card's in order of time. Returns their step.
int64_t ask_samples(Database& history, const Question& asked, Sheet& sheet);
// The newest first.
void ask_events(Database& history, const Question& asked, Sheet& sheet);
// Days and months in order, and else the largest first. CSV names the range in each row.
void ask_usage(Database& history, const Question& asked, Sheet& sheet);
// A row for each host of each job that ran in the range, the newest first.
void ask_jobs(Database& history, const Question& asked, Sheet& sheet);
// The cards, or with `by` the hosts, that had more than one incident. The worst come first.
void ask_offenders(Database& history, const Question& asked, Sheet& sheet);
// An array with all that is known of each card that the question names.
Json ask_report(Database& history, const Question& question);
// The question's range in whole hours, as usage counts it.
std::pair<Time, Time> hours_of(const Question& question);
// The cards in each state, as means over a step that suits a chart. Returns the step.
int64_t ask_counts(Database& history, const Question& question, Sheet& sheet);

}  // namespace gpusonde::store
