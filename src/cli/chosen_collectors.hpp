#pragma once

#include <vector>

#include "config/probe_settings.hpp"
#include "engine/probe/plugins.hpp"

namespace gpusonde::cli {

// For the commands that tell about collectors: those that were named, or else all.
inline std::vector<const Manifest*> chosen_collectors(const Plugins& plugins,
                                                      const ProbeSettings& settings) {
  if (settings.collector_names.empty()) return plugins.manifests();
  std::vector<const Manifest*> manifests;
  for (const CollectorPlan& plan : *settings.collectors) manifests.push_back(plan.manifest);
  return manifests;
}

}  // namespace gpusonde::cli
