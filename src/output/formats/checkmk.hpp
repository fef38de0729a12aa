// Checkmk's section of local checks: a service for each card, and one for the host.
#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"

namespace gpusonde {

std::string format_checkmk(const Result& result);

// Each host's section as piggyback data, after a service for the host that passes them on.
std::string format_checkmk_piggyback(const std::vector<const Result*>& results);

}  // namespace gpusonde
