#pragma once

#include <algorithm>
#include <cmath>

#include "model/result.hpp"

namespace gpusonde {

// How long to leave a host alone after `failures` failed logins in a row. `chance`, from 0 to 1,
// keeps hosts that failed together from coming back together.
inline Seconds backoff(const Problem& failure, unsigned failures, Seconds interval, double chance) {
  // Repeating a refused login gets an address banned or an account locked.
  const bool was_refused = failure.outcome == Outcome::kMisconfigured;
  const Seconds first = std::max(interval, Seconds(was_refused ? 300 : 1));
  const Seconds longest = std::max(interval, Seconds(was_refused ? 3600 : 60));
  return std::min(first * std::exp2(std::min(failures, 20U) - 1), longest) * (1 + chance / 2);
}

}  // namespace gpusonde
