// Turns the events into alerts: one for each device, and one headline for each fault.
#pragma once

#include <vector>

#include "plugin.hpp"
#include "xid/tally.hpp"

namespace nvidia::xid {

inline constexpr const char* kHardwareWatch = "xid";
inline constexpr const char* kSiblingWatch = "xid-sibling";
inline constexpr const char* kApplicationWatch = "xid-application";

void give_findings(const Step& step, const std::vector<Event>& events);

}  // namespace nvidia::xid
