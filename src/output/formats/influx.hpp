// InfluxDB's line protocol, for Telegraf.
#pragma once

#include <string>

#include "model/result.hpp"

namespace gpusonde {

std::string format_influx(const Result& result);

}  // namespace gpusonde
