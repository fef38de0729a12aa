// The values at which one level of a watch is raised: a range of the Monitoring Plugins.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace gpusonde {

struct Threshold {
  static constexpr double kNoEnd = std::numeric_limits<double>::infinity();

  double low = -kNoEnd;
  double high = kNoEnd;
  bool is_inverted = false;  // A value between the ends breaches it, and not one outside them.

  static Threshold above(double bound) { return {-kNoEnd, bound}; }
  static Threshold below(double bound) { return {bound, kNoEnd}; }

  // The ends count as inside.
  bool is_breached_by(double value) const { return (value < low || value > high) != is_inverted; }
  // Whether every value that breaches `other` breaches this too.
  bool covers(const Threshold& other) const;
  // The end of one that has only one.
  double bound() const { return high == kNoEnd ? low : high; }

  // "above 80 °C", for a value that breaches it.
  std::string words_for(double value, std::string_view unit) const;
  // "80", "10:", "@10:20"
  std::string range(double factor = 1) const;

  bool operator==(const Threshold&) const = default;
};

// "[@]START:END", or a bare number, which is the upper end unless `is_lower_end`.
std::optional<Threshold> parse_threshold(std::string_view text, bool is_lower_end = false);

}  // namespace gpusonde
