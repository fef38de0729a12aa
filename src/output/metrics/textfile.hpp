// The metrics of runs that no server made, as node_exporter's textfile collector reads them.
#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"

namespace gpusonde::metrics {

std::string textfile_of(const std::vector<const Result*>& results,
                        const std::vector<const Manifest*>& manifests);

}  // namespace gpusonde::metrics
