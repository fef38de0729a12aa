// The layout of history.db. docs/formats.md describes it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "store/database.hpp"

namespace gpusonde::store {

// Samples are ordered by step, span, card and time: the cards of one span lie together, so writing
// touches few pages, and a span is dropped at once.
struct Tier {
  int64_t step;
  int64_t span;
};
inline constexpr std::array<Tier, 3> kTiers{{{1, 3600}, {300, 86400}, {3600, 7L * 86400}}};

// A column of `samples` holds the sum of an output over n runs, in tenths.
struct Series {
  const char* column;
  const char* collector;
  const char* output;
  const char* name;  // In answers.
};
inline constexpr std::array<Series, 7> kSeries{{
    {"utilization", "gpus", "utilization", "utilization_percent"},
    {"memory", "gpus", "memory-used", "memory_used_mib"},
    {"temperature", "gpus", "temperature", "temperature_celsius"},
    {"power", "gpus", "power", "power_watts"},
    {"memory_temperature", "health", "memory-temperature", "memory_temperature_celsius"},
    {"clock", "health", "clock-sm", "clock_sm_mhz"},
    {"fan", "health", "fan", "fan_percent"},
}};

// As times are stored.
inline int64_t seconds_of(Time time) {
  return time.time_since_epoch().count();
}

Database open_history(const std::string& data_dir, Database::Access access);

}  // namespace gpusonde::store
