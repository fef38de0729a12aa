// When a host's runs are due. No clock is read here.
#pragma once

#include <cmath>

#include "base/time.hpp"

namespace gpusonde {

// The time until the first multiple of `interval`, plus `phase`, that is more than `least` away.
inline Seconds until_next_slot(Seconds clock, Seconds interval, Seconds phase, Seconds least) {
  const double slots = std::floor((clock + least - phase) / interval) + 1;
  return slots * interval + phase - clock;
}

}  // namespace gpusonde
