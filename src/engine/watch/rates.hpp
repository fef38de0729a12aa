// The rise of each counter for each second since the last run. No I/O and no clock.
#pragma once

#include <map>
#include <string>

#include "model/result.hpp"

namespace gpusonde {

struct CounterReadings {
  std::string boot_id;
  double seconds = 0;  // The target's uptime, which no change of the clock moves.
  std::map<std::string, std::map<std::string, double>> by_instance;

  bool operator==(const CounterReadings&) const = default;
};

// Fills each record's rates, and replaces `last`. A counter that fell has wrapped or was reset,
// so it has no rate in that run; nor has any after a reboot.
void derive_rates(Collection& collection, const std::string& boot_id, double seconds,
                  CounterReadings& last);

}  // namespace gpusonde
