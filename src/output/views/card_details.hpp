// All that `top` tells of one card: its names, readings, processes and alerts.
#pragma once

#include <string>
#include <vector>

#include "output/views/style.hpp"

namespace gpusonde::views {

std::vector<std::string> card_details(const Device& card, const Style& style);

}  // namespace gpusonde::views
