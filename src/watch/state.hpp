// What the watches remember between runs.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/result.hpp"
#include "watch/hysteresis.hpp"

namespace gpusonde {

// One watch on one instance. There is none for an instance that has nothing to remember.
struct Track {
  Hysteresis hysteresis;
  Time since;           // When the held level was reached.
  std::string boot_id;  // Of the last run that could look.
  std::string message;  // Of the last breach, as are the next three.
  std::string action;
  std::string cause;
  bool drains_host = false;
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

// By state_key(), so that checks with different thresholds keep their own counts.
using WatchState = std::map<std::string, WatchTracks, std::less<>>;

}  // namespace gpusonde
