#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace gpusonde {

using Time = std::chrono::sys_seconds;
using Seconds = std::chrono::duration<double>;
using Deadline = std::chrono::steady_clock::time_point;

inline Time wall_time() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

// "2026-12-25T03:00:00Z"
std::string format_time(Time time);
std::optional<Time> parse_time(std::string_view text);

}  // namespace gpusonde
