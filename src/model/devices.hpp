// The one way from a result to its devices.
#pragma once

#include <vector>

#include "model/result.hpp"

namespace gpusonde {

// Those with a record, then those that are remembered, then those that only an alert tells of.
// They point to the result.
std::vector<Device> devices_of(const Result& result);

// The same without those of a host that could not be looked at, which one line can stand for.
std::vector<Device> shown_devices_of(const Result& result);

struct DeviceCell {
  const Output& output;
  CellView value;

  bool is_active_slowdown() const { return output.tells_slowdown && text_in(value) == "active"; }
};
// What every collector's record of the device holds.
std::vector<DeviceCell> cells_of(const Device& device);

// The holder that a record of a process stands for. Empty for a part of a desktop.
std::optional<Holder> holder_of(const Record& process);
// The id of its partition if that is known, and otherwise that of its card.
std::string_view device_held_by(const Record& process);

// The devices on which each pod has a process, by its UID.
std::map<std::string, std::set<std::string>> cards_by_pod(const Result& result);

using DeviceCounts = std::array<size_t, kDeviceStateNames.size()>;  // By state.
void count_devices(const std::vector<Device>& devices, DeviceCounts& counts);

}  // namespace gpusonde
