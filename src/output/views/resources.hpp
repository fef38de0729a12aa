// A table of the hosts' RAM and disks.
#pragma once

#include <string>
#include <vector>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

// The head, and then a line for each host.
std::vector<std::string> resource_lines(const Results& results, const Style& style);

}  // namespace gpusonde::views
