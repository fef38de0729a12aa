#pragma once

#include <string>

#include "model/result.hpp"

namespace gpusonde {

// One object on one line, without a newline.
std::string format_json(const Result& result);

// For a run that could not be started.
std::string format_json_error(std::string_view message);

}  // namespace gpusonde
