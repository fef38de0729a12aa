// One JSON text for a Zabbix master item, on which discovery and all other items depend.
#pragma once

#include <string>

#include "model/result.hpp"

namespace gpusonde {

std::string format_zabbix(const Result& result);
std::string format_zabbix_error(std::string_view message);

}  // namespace gpusonde
