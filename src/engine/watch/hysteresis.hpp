// The one machine that turns what each run saw into a level that is held.
#pragma once

#include "model/level.hpp"

namespace gpusonde {

// The runs in a row on either side of one level.
struct Streak {
  unsigned breaching = 0;
  unsigned clear = 0;
  bool raised = false;

  bool operator==(const Streak&) const = default;
};

// Each level counts its own runs. A run that could not look is simply not fed.
struct Hysteresis {
  Streak warning;
  Streak critical;

  // `seen` is ok, warning or critical. A critical run also counts for warning.
  void feed(Level seen, unsigned runs, unsigned clear_runs);
  Level level() const;
  const Streak& streak_for(Level one) const { return one == Level::kCritical ? critical : warning; }
  bool at_rest() const { return *this == Hysteresis(); }

  bool operator==(const Hysteresis&) const = default;
};

}  // namespace gpusonde
