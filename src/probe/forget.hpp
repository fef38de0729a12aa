#pragma once

#include <string>

#include "probe/plugins.hpp"
#include "probe/state.hpp"

namespace gpusonde {

// Drops the alerts and the learned presence of one instance, or of all if `instance` is empty.
// Returns whether there was anything to drop.
bool forget(const Plugins& plugins, ProbeState& state, const std::string& instance);

}  // namespace gpusonde
