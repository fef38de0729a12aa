#pragma once

#include <string>

#include "model/result.hpp"

namespace gpusonde {

// One run for a person at a terminal: the verdict, the records, and what to do.
std::string format_table(const Result& result);

}  // namespace gpusonde
