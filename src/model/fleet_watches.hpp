// The watches that compare hosts, and so belong to no collector.
#pragma once

#include "model/manifest.hpp"

namespace gpusonde {

inline constexpr const char* kStragglerWatch = "straggler";
inline constexpr const char* kDriftWatch = "drift";

// It has only those watches, under a name that no plugin can have.
const Manifest& fleet_manifest();

}  // namespace gpusonde
