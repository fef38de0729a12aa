// Which collectors run when the user names none, or too few for the command.
#pragma once

#include <string>
#include <vector>

#include "config/tree.hpp"
#include "model/manifest.hpp"

namespace gpusonde {

inline constexpr const char* kDefaultCollectors = "default";

// Those that "default" stands for: first the ones that list devices, and last those of no vendor.
std::vector<const Manifest*> default_collectors(const std::vector<const Manifest*>& manifests);

enum class CollectorUse {
  kView,       // It adds those that list devices and their holders.
  kExactView,  // The user's flags leave out the holders.
  kServer,     // It adds those that list devices.
  kDoctor,
};

// Sets "collectors".
void complete_collectors(SettingsTree& tree, const std::vector<const Manifest*>& manifests,
                         CollectorUse use);

}  // namespace gpusonde
