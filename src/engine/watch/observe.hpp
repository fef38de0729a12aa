// The rule kinds: what one run shows to one watch, before any counting.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/watch/state.hpp"
#include "model/result.hpp"

namespace gpusonde {

struct Observation {
  std::string instance;
  const Rule* rule = nullptr;
  Level level = Level::kUnknown;  // Unknown if the run could not look.
  bool ends_at_reboot = false;    // What is held for want of a reading is dropped by a reboot.
  unsigned runs = 1;
  Cell value;
  std::optional<double> counter;
  std::string message;
  std::string action;
  std::string cause;
  Absence absence = Absence::kNone;
  bool drains_host = false;  // Only with an action of its own.
};

struct Observations {
  std::vector<Observation> list;
  bool others_clear = false;  // Whether an instance that is not in the list is known to be well.
  std::vector<Problem> problems;
};

// The cause of an alert on the number of instances.
inline constexpr std::string_view kShortfallCause = "shortfall";

Observations observe(const Watch& watch, const Collection& collection, const WatchTracks& before,
                     const Result& result);

}  // namespace gpusonde
