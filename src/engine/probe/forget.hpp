#pragma once

#include <set>
#include <string>

#include "engine/probe/plugins.hpp"
#include "engine/probe/state.hpp"

namespace gpusonde {

// Drops what was learned of one instance, or of all if `instance` is empty. Its alerts end in the
// next run, unless that finds their fault again. Returns whether there was anything to drop.
bool forget(const Plugins& plugins, ProbeState& state, const std::string& instance);

// The whole name of the one instance with an alert that `typed` names, or else `typed`.
std::string instance_named(const ProbeState& state, const std::string& typed);

// The watches that are raised on the instance, or on any if it is empty.
std::set<std::string> raised_watches(const ProbeState& state, const std::string& instance);

}  // namespace gpusonde
