// The NVLink fabric: what each card says of it, and whether the host's fabric manager runs.
#pragma once

#include <optional>

#include "health/rules.hpp"

namespace nvidia::health {

// Empty while it waits.
std::optional<Manager> look_for_manager(const Step& step, size_t switches);

}  // namespace nvidia::health
