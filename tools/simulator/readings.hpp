// The fields of --query-gpu on a made-up card.
#pragma once

#include <string>
#include <string_view>

#include "simulator/host.hpp"

namespace gpusonde::simulator {

std::string help_text();

// One line of the reply. `seconds` moves the load.
std::string row_of(const Host& host, size_t index, std::string_view fields, double seconds);

}  // namespace gpusonde::simulator
