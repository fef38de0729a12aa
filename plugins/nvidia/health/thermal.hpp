// How far each card is from its own slowdown point.
#pragma once

#include <vector>

#include "health/card.hpp"

namespace nvidia::health {

inline constexpr const char* kLimitsId = "nvidia.temperatures";

// The points never change, so they are asked for with the help, and kept in `memo` by UUID.
// Returns false while it waits.
bool set_thermal_margins(const Step& step, std::vector<Card>& cards, Entries& memo, bool is_due);

}  // namespace nvidia::health
