#pragma once

#include <gpusonde/collector.hpp>

#include <string_view>

namespace nvidia::gpus {

inline constexpr const char* kVanished = "vanished";
inline constexpr const char* kBootGrace = "boot-grace";

void collect(const gpusonde::plugin::Step& step);
bool forget(const gpusonde::plugin::Step& step, std::string_view uuid);

}  // namespace nvidia::gpus
