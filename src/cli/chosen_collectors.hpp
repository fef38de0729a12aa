#pragma once

#include <vector>

#include "cli/output.hpp"
#include "config/probe_settings.hpp"
#include "engine/probe/plugins.hpp"

namespace gpusonde::cli {

// For the commands that tell about collectors: those that were named, or else all.
struct ChosenCollectors {
  explicit ChosenCollectors(const SettingsTree& tree) : plugins(plugin_files(tree)) {
    for (const std::string& words : plugins.omissions()) print_note(words);
    settings = compile_settings(tree, plugins.manifests());
    manifests =
        settings.collector_names.empty() ? plugins.manifests() : manifests_of(*settings.collectors);
  }

  Plugins plugins;
  ProbeSettings settings;
  Manifests manifests;
};

}  // namespace gpusonde::cli
