// The public helpers, under this module's name.
#pragma once

#include <gpusonde/collector.hpp>
#include <gpusonde/manifest.hpp>
#include <gpusonde/memo.hpp>
#include <gpusonde/scan.hpp>

namespace nvidia {

namespace plugin = gpusonde::plugin;
using namespace gpusonde::plugin;

inline constexpr size_t kMostGpus = 1024;

// sshd can be up before the driver, the links and the fabric are.
inline bool just_booted(const Step& step) {
  return step.booted_within("gpus:boot-grace");
}

}  // namespace nvidia
