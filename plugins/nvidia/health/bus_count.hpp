// GPUs that are on the PCI bus, and that nvidia-smi does not list.
#pragma once

#include <vector>

#include "health/card.hpp"
#include "smi/bus.hpp"

namespace nvidia::health {

inline constexpr const char* kBusCount = "bus-count";

// Returns false while it waits.
bool judge_bus_count(const Step& step, const smi::Bus& bus, const smi::Table& table,
                     const std::vector<CardHealth>& cards, const Entries& memo);

}  // namespace nvidia::health
