// What the login itself can see: its Slurm job, its container, and other users' processes.
#pragma once

#include <string>
#include <string_view>

#include "plugin.hpp"

namespace nvidia::smi {

inline constexpr gpusonde_template kOwnCgroup =
    files("nvidia.cgroup", "/proc/self/cgroup", nullptr);

// A Slurm job's cgroup, or the nvidia-smi that a container's runtime has mounted into it.
inline constexpr gpusonde_template kConfines =
    files("nvidia.confines", "/proc/self/cgroup /proc/self/mountinfo", "slurm.*/job_ /nvidia-smi");

// The fabric manager, and the first two processes, which show whether all are visible.
inline constexpr gpusonde_template kDaemons =
    files("nvidia.daemons", "/proc/[0-9]*/comm", "fabricmanage /proc/[12]/");

// From the reply to kDaemons.
struct Daemons {
  bool sees_other_users = false;
  bool sees_whole_host = false;  // Neither hidepid nor a PID namespace hides any process.
  bool has_fabric_manager = false;
};

Daemons read_daemons(const Reply& reply);

}  // namespace nvidia::smi
