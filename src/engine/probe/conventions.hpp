// Plugins of the first release state no subjects and no roles. They went by the conventions in
// here, which no other file of the host knows.
#pragma once

#include "model/result.hpp"

namespace gpusonde {

// For a manifest that states no subject.
void apply_conventions(Manifest& manifest);

// For what such a collector has given. `so_far` has the collectors that ended before it.
void apply_conventions(Collection& collection, const Result& so_far);

}  // namespace gpusonde
