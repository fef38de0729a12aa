// The values at which a host's watches raise alerts, for the lines in a chart.
#pragma once

#include "model/result.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::server {

// One object for each watch, level and value, with the instances to which that value applies.
Json thresholds_json(const Result& result);

}  // namespace gpusonde::server
