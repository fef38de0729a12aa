#pragma once

#include <gpusonde/collector.h>

#include "model/manifest.hpp"

namespace gpusonde {

// Throws UserError for a manifest that breaks the rules of collector.h.
Manifest import_manifest(const gpusonde_collector& collector);

}  // namespace gpusonde
