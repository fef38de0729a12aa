// The settings under "watch:": changes to the collectors' watches, and the user's own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/probe_settings.hpp"

namespace gpusonde {

// The watches of every collector and of fleet_manifest(), by its name. Throws UserError.
std::map<std::string, std::vector<Watch>> compile_watches(const SettingsTree& tree,
                                                          const Manifests& manifests,
                                                          const std::string& host,
                                                          std::optional<unsigned> runs);

// The last parts of the paths that a watch of this kind takes: "warning", "runs".
std::vector<std::string> rule_keys(WatchKind kind);

// Whether the setting is for one of the two watches that belong to no collector.
bool is_of_host_watch(std::string_view path);

}  // namespace gpusonde
