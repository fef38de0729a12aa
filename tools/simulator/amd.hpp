// The files of a made-up host's AMD cards.
#pragma once

#include <optional>

#include "simulator/host.hpp"

namespace gpusonde::simulator {

// Nothing for a request that is not about those.
std::optional<Reply> read_amd(const Host& host, std::string_view request, double seconds);

}  // namespace gpusonde::simulator
