// What the watches remember between runs.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/watch/hysteresis.hpp"
#include "model/result.hpp"

namespace gpusonde {

// One watch on one instance. There is none for an instance that has nothing to remember.
struct Track {
  Hysteresis hysteresis;
  Time since;           // When the held level was reached.
  std::string boot_id;  // Of the last run that could look.
  // These are of the last breach.
  SubjectKind kind = SubjectKind::kOther;
  std::string parent;
  Absence absence = Absence::kNone;
  std::string message;
  std::string action;
  std::string cause;
  bool drains_host = false;
  bool is_forgotten = false;      // It ends in the next run, unless that finds the breach again.
  std::optional<double> counter;  // The last reading, for a watch on a counter's rise.

  bool operator==(const Track&) const = default;
};

struct WatchTracks {
  Time used;
  std::map<std::string, Track, std::less<>> by_instance;

  bool operator==(const WatchTracks&) const = default;
};

// The UUID that each index of --gpu and --ignore stands for.
using IndexedCards = std::map<std::string, std::string>;

// By Watch::state_key, so that checks with different thresholds keep their own counts.
using WatchState = std::map<std::string, WatchTracks, std::less<>>;

}  // namespace gpusonde
