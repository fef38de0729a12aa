// The manifests of this module, and the public helpers under its name.
#pragma once

#include <gpusonde/collector.hpp>
#include <gpusonde/manifest.hpp>
#include <gpusonde/memo.hpp>
#include <gpusonde/scan.hpp>

namespace linux_host {

using namespace gpusonde::plugin;

gpusonde_collector rdma_manifest();
gpusonde_collector system_manifest();
gpusonde_collector ram_manifest();
gpusonde_collector disks_manifest();
gpusonde_collector lustre_manifest();

// grep exits 2 for each pattern that matches no file, so only a kill is a failure.
inline bool was_read(const Reply& reply) {
  return reply.done() && reply.exit_code <= 2;
}

}  // namespace linux_host
