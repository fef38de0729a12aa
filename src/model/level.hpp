#pragma once

#include <optional>
#include <string_view>

namespace gpusonde {

// In order of gravity: a known problem outranks an unknown one.
enum class Level { kOk, kUnknown, kWarning, kCritical };

std::string_view name_of(Level level);
std::optional<Level> level_named(std::string_view name);

// As the Monitoring Plugins number them.
int exit_code_of(Level level);

}  // namespace gpusonde
