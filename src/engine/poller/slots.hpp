// When a host's runs are due. No clock is read here.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/time.hpp"

namespace gpusonde {

// Of a host whose place in the interval is from 0 to 1. Neighbours share a phase: a run costs a
// third less when the code is still in the processor's cache from the last one.
inline Seconds phase_at(double place, Seconds interval) {
  const Seconds spacing = std::min(Seconds(0.25), interval / 20);
  return std::floor(place * interval / spacing) * spacing;
}

// The time until the first multiple of `interval`, plus `phase`, that is more than `least` away.
inline Seconds until_next_slot(Seconds clock, Seconds interval, Seconds phase, Seconds least) {
  const double slots = std::floor((clock + least - phase) / interval) + 1;
  return slots * interval + phase - clock;
}

}  // namespace gpusonde
