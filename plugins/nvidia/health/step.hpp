#pragma once

#include <string_view>

#include "plugin.hpp"

namespace nvidia::health {

inline constexpr unsigned kMemoVersion = 2;

void collect(const Step& step);
bool forget(const Step& step, std::string_view uuid);

}  // namespace nvidia::health
