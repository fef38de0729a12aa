#include "engine/watch/hysteresis.hpp"

#include <algorithm>

namespace gpusonde {
namespace {

void advance(Streak& streak, bool breach, unsigned runs, unsigned clear_runs) {
  if (breach) {
    // The count stops at `runs`, so that a lasting breach leaves the state unchanged.
    streak.breaching = std::min(streak.breaching + 1, runs);
    streak.clear = 0;
    streak.raised = streak.raised || streak.breaching >= runs;
    return;
  }
  streak.breaching = 0;
  if (streak.raised && ++streak.clear >= clear_runs) streak = {};
}

}  // namespace

void Hysteresis::feed(Level seen, unsigned runs, unsigned clear_runs) {
  advance(warning, seen >= Level::kWarning, runs, clear_runs);
  advance(critical, seen >= Level::kCritical, runs, clear_runs);
}

Level Hysteresis::level() const {
  if (critical.raised) return Level::kCritical;
  return warning.raised ? Level::kWarning : Level::kOk;
}

}  // namespace gpusonde
