// Keeps a fault that is not the hardware's, such as a bad roll-out, from emptying a cluster.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "config/scheduler_settings.hpp"

namespace gpusonde::nodes {

struct Breaker {
  std::vector<std::pair<std::string, Time>> quarantines;  // Each host's last.
  std::optional<Time> tripped;                            // Only a person resets it.

  static size_t limit(const SchedulerSettings& settings, size_t hosts) {
    return std::max<size_t>(
        2, static_cast<size_t>(settings.breaker_percent * static_cast<double>(hosts) / 100));
  }

  // Counts the host, or trips. One that comes and goes counts once.
  bool admits(const std::string& host, Time now, Seconds window, size_t most) {
    std::erase_if(quarantines,
                  [&](const auto& one) { return one.first == host || now - one.second >= window; });
    if (!tripped && quarantines.size() >= most) tripped = now;
    if (!tripped) quarantines.emplace_back(host, now);
    return !tripped;
  }

  bool operator==(const Breaker&) const = default;
};

}  // namespace gpusonde::nodes
