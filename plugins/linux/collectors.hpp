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

}  // namespace linux_host
