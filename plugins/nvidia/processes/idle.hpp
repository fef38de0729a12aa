// The watch `idle`: a card that someone holds, and that has done nothing for hours.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "plugin.hpp"

namespace nvidia::processes {

inline constexpr const char* kIdle = "idle";
inline constexpr const char* kIdleAfter = "idle-after";
inline constexpr double kIdlePercent = GPUSONDE_IDLE_PERCENT;

struct Holding {
  double memory_mib = 0;
  std::optional<double> oldest_seconds;
  std::set<std::string> holders;  // "ada (python3)"
};

// `holdings` are by UUID. `gpus` must have ended.
void judge_idleness(const Step& step, const std::map<std::string, Holding, std::less<>>& holdings,
                    Entries& memo);

}  // namespace nvidia::processes
