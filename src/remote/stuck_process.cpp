#include "remote/stuck_process.hpp"

#include "base/text.hpp"

namespace gpusonde {

bool is_still_stuck(const StuckProcess& process, std::string_view stat_lines) {
  // Positions after the program's name, and the kernel's unit of time: see proc(5).
  constexpr size_t kState = 0;
  constexpr size_t kGroup = 2;
  constexpr size_t kStartTime = 19;
  constexpr double kTicksPerSecond = 100;

  for (const std::string_view line : lines_of(stat_lines)) {
    const size_t name_end = line.rfind(") ");
    if (name_end == std::string_view::npos) continue;
    const std::vector<std::string> fields = split(line.substr(name_end + 2), " ");
    if (fields.size() <= kStartTime || fields[kState] == "Z") continue;
    const bool has_id = parse_integer(line.substr(0, line.find(' '))) == process.id ||
                        parse_integer(fields[kGroup]) == process.id;
    const double started = parse_number(fields[kStartTime]).value_or(0) / kTicksPerSecond;
    if (has_id && started <= process.found_at_uptime + 1) return true;
  }
  return false;
}

}  // namespace gpusonde
