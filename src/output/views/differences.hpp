// For `inventory --diff`: how the hosts of each model differ in driver, VBIOS and settings.
#pragma once

#include <string>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

// Under each model, lines such as "driver 590.48.01: n[1-3]; 570.86.15: n4".
std::string differences_text(const Results& results, const Style& style);
std::string differences_json(const Results& results);

}  // namespace gpusonde::views
