// The collectors and settings, as reference text.
#pragma once

#include <string>
#include <vector>

#include "model/manifest.hpp"

namespace gpusonde {

std::string describe_as_json(const std::vector<const Manifest*>& manifests,
                             const std::vector<std::string>& plugin_faults);
std::string describe_as_text(const std::vector<const Manifest*>& manifests);
// The tables of docs/, which a test compares.
std::string describe_as_markdown(const std::vector<const Manifest*>& manifests);

}  // namespace gpusonde
