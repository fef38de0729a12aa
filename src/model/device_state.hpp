// Whether a device is free, and why not. Only "well" from every default collector makes it free.
#pragma once

#include <vector>

#include "model/device_index.hpp"
#include "model/result.hpp"

namespace gpusonde {

// Sets the level, watch, state and why of the result's devices.
void judge_devices(const Result& result, std::vector<Device>& devices, DeviceIndex& index);

}  // namespace gpusonde
