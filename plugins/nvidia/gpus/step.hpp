#pragma once

#include <string_view>

#include "plugin.hpp"

namespace nvidia::gpus {

inline constexpr const char* kVanished = "vanished";

void collect(const Step& step);
bool forget(const Step& step, std::string_view uuid);

}  // namespace nvidia::gpus
