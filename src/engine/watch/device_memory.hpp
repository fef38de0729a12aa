// Remembers a host's devices, so that they still count while they are lost or cannot be looked at.
#pragma once

#include <vector>

#include "model/result.hpp"

namespace gpusonde {

// Brings `known` up to date, and gives the result those that it does not list. A device is dropped
// once a whole list lacks it and no watch misses it.
void remember_devices(Result& result, std::vector<KnownDevice>& known);

}  // namespace gpusonde
