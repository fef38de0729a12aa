// The layout of history.db. docs/formats.md describes it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "server/store/database.hpp"

namespace gpusonde::store {

// Samples are ordered by step, span, card and time: the cards of one span lie together, so writing
// touches few pages, and a span is dropped at once.
struct Tier {
  int64_t step;
  int64_t span;
};
inline constexpr std::array<Tier, 3> kTiers{{{1, 3600}, {300, 86400}, {3600, 7L * 86400}}};

// A column of `samples` holds the sum of a reading over n runs, in tenths.
struct Series {
  const char* column;
  Role role;
  const char* name;  // In answers.
};
inline constexpr std::array<Series, 7> kSeries{{
    {"utilization", Role::kUtilization, "utilization_percent"},
    {"memory", Role::kMemoryUsed, "memory_used_mib"},
    {"temperature", Role::kTemperature, "temperature_celsius"},
    {"power", Role::kPower, "power_watts"},
    {"memory_temperature", Role::kMemoryTemperature, "memory_temperature_celsius"},
    {"clock", Role::kClock, "clock_sm_mhz"},
    {"fan", Role::kFan, "fan_percent"},
}};

inline constexpr int64_t kDay = 86400;

// As times are stored.
inline int64_t seconds_of(Time time) {
  return time.time_since_epoch().count();
}

// The earliest with a sample or a reading, from that span on.
std::optional<int64_t> first_span(Database& history, const Tier& tier, int64_t from = INT64_MIN);

Database open_history(const std::string& data_dir, Database::Access access);

}  // namespace gpusonde::store
