// What the files, the kernel log and ps say on a made-up machine.
#pragma once

#include <optional>
#include <string_view>

#include "simulator/host.hpp"

namespace gpusonde::simulator {

// Empty for any other request. `seconds` moves the counters.
std::optional<Reply> read_linux(const Host& host, std::string_view request, double seconds);

}  // namespace gpusonde::simulator
