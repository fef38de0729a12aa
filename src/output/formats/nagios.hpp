// The output of a Monitoring Plugin, for Nagios and Icinga.
#pragma once

#include <string>

#include "model/result.hpp"

namespace gpusonde {

std::string format_nagios(const Result& result);
std::string format_nagios_error(std::string_view message);

}  // namespace gpusonde
