#pragma once

#include <cmath>

namespace gpusonde {

// Whether a number from outside can be a reading. The bound is far above any 64-bit counter, and
// low enough that no sum, rate or change of unit becomes infinite.
inline bool is_reading(double number) {
  return std::abs(number) <= 1e30;  // Not so for NaN.
}

}  // namespace gpusonde
