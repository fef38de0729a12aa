#pragma once

#include <string_view>

#include "plugin.hpp"

namespace nvidia::health {

inline constexpr const char* kRemapsId = "nvidia.remaps";

void collect(const Step& step);
bool forget(const Step& step, std::string_view uuid);

}  // namespace nvidia::health
