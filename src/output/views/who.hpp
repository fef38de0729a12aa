#pragma once

#include <string>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

// What each user holds, the one with the most cards first.
std::string who_table(const Results& results, const Style& style);
std::string who_json(const Results& results);

}  // namespace gpusonde::views
