// What the board shows of a host, from its runs.
#pragma once

#include "fleet/schedule.hpp"
#include "model/host_view.hpp"

namespace gpusonde::daemon {

// At the start or a reload. `before` is null for a new host.
std::shared_ptr<const HostView> view_before_run(const Schedule::Host& host, const HostView* before,
                                                const std::vector<HeldAlert>& alerts);

std::shared_ptr<const HostView> view_after_run(const Schedule::Run& run, const HostView& before,
                                               const std::vector<HeldAlert>& alerts);

// The time that the run stands for in usage and energy. Time in which nobody looked is not counted.
Seconds weight_of(const Schedule::Run& run, const HostView& before);

}  // namespace gpusonde::daemon
