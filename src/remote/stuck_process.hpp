#pragma once

#include <string_view>

#include "remote/transport.hpp"

namespace gpusonde {

// Whether lines of /proc/PID/stat show the process, or one of its group, still alive. `timeout`
// leads a group of its own and ends, while the program that it failed to kill stays in that group.
bool is_still_stuck(const StuckProcess& process, std::string_view stat_lines);

}  // namespace gpusonde
