#pragma once

#include <string_view>
#include <vector>

#include "model/result.hpp"

namespace gpusonde {

// From an array of what format_json() writes. The text is not trusted. Collectors that are not
// among the manifests are left out. Throws UserError.
std::vector<Result> results_from_json(std::string_view text,
                                      const std::vector<const Manifest*>& manifests);

}  // namespace gpusonde
