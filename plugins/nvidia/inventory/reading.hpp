// Reads an inventory, over as many runs as a slow host needs.
#pragma once

#include "plugin.hpp"
#include "smi/templates.hpp"

namespace nvidia::inventory {

inline constexpr gpusonde_template kPlaces =
    files("nvidia.places",
          "/proc/sys/kernel/hostname /sys/class/dmi/id/chassis_serial "
          "/sys/bus/pci/drivers/nvidia/*/numa_node");
inline constexpr gpusonde_template kTopology =
    smi::command("nvidia.topology", "nvidia-smi topo -m", "GPU[0-9]");
inline constexpr gpusonde_template kPeers =
    smi::command("nvidia.peers", "nvidia-smi topo -p2p r", "GPU[0-9]");

struct Progress {
  // With kFailed and kFlawed, the step has been told why.
  enum class State { kWaiting, kOutOfTime, kFailed, kFlawed, kWhole };

  State state;
  Reply late = {};  // The request for which there was no time.
};

// Adds to `draft` an entry for each instance, and until the end some on how far it has come.
// `flags` are for Step::ask().
Progress go_on_reading(const Step& step, Entries& draft, unsigned flags);

}  // namespace nvidia::inventory
