// The history's events of the kind "xid", whose shape is that of NVIDIA's collector.
#pragma once

#include <vector>

#include "model/event.hpp"
#include "model/result.hpp"

namespace gpusonde {

inline constexpr const char* kXidEventKind = "xid";

std::vector<Event> xid_events_of(const Result& result);

}  // namespace gpusonde
