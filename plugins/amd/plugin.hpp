// The public helpers under this module's name, and its manifests.
#pragma once

#include <gpusonde/collector.hpp>
#include <gpusonde/manifest.hpp>
#include <gpusonde/memo.hpp>
#include <gpusonde/owner.hpp>
#include <gpusonde/scan.hpp>

namespace amd {

using namespace gpusonde::plugin;

inline constexpr const char* kVendor = "amd";
inline constexpr const char* kCardCollector = "amdgpu";

gpusonde_collector cards_manifest();
gpusonde_collector log_manifest();
gpusonde_collector processes_manifest();

// grep exits 2 for each pattern that matches no file, so only a higher code is a failure.
inline bool was_read(const Reply& reply) {
  return reply.done() && reply.exit_code <= 2;
}

// For the collectors that need `amdgpu`: ends the run, and returns true, if that has no card.
inline bool skip_without_cards(const Step& step) {
  if (step.needed_instance(kCardCollector, 0) != nullptr) return false;
  step.fail(GPUSONDE_OUTCOME_SKIPPED, "no-devices", "No such card.");
  return true;
}

}  // namespace amd
