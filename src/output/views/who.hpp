#pragma once

#include <string>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

// What each user holds, the one with the most cards first. With a `user`, only that one.
std::string who_table(const Results& results, const Style& style, const std::string& user = "");
std::string who_json(const Results& results, const std::string& user = "");

}  // namespace gpusonde::views
