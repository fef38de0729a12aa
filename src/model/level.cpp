#include "model/level.hpp"

namespace gpusonde {

std::string_view name_of(Level level) {
  switch (level) {
    case Level::kOk: return "ok";
    case Level::kUnknown: return "unknown";
    case Level::kWarning: return "warning";
    case Level::kCritical: return "critical";
  }
  return "unknown";
}

std::optional<Level> level_named(std::string_view name) {
  for (const Level level : {Level::kOk, Level::kUnknown, Level::kWarning, Level::kCritical}) {
    if (name_of(level) == name) return level;
  }
  return std::nullopt;
}

int exit_code_of(Level level) {
  switch (level) {
    case Level::kOk: return 0;
    case Level::kWarning: return 1;
    case Level::kCritical: return 2;
    case Level::kUnknown: return 3;
  }
  return 3;
}

}  // namespace gpusonde
