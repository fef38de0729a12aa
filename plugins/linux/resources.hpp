// What `ram` and `disks` share. They run on every host by default, so they have to be cheap.
#pragma once

#include "collectors.hpp"

namespace linux_host {

inline constexpr uint64_t kResourcesSeconds = 300;

// Of the mounts, those of local disks and those that can hang.
inline constexpr gpusonde_template kResources =
    files("linux.resources", "/proc/meminfo /proc/self/mountinfo",
          ":Mem[TA] -.ext[234] -.[xz]fs -.btrfs -.nfs -.lustre -.fuse -.cifs -.ceph "
          "-.[gb][pe]*g*fs -.weka");

// Ends the run, and returns true, if the reply is of no use. An older key line fails no host.
inline bool fail_unless_done(const Step& step, const Reply& reply) {
  if (reply.status == GPUSONDE_REPLY_REFUSED) {
    step.fail(
        GPUSONDE_OUTCOME_SKIPPED, "request-refused",
        "This key may not read RAM and disks. Install a new line from 'gpusonde authorized-key'.");
  } else if (!reply.done()) {
    step.fail(reply);
  }
  return !reply.done();
}

}  // namespace linux_host
