// What the server shows of a host, from its runs.
#pragma once

#include "engine/poller/poller.hpp"
#include "model/host_view.hpp"

namespace gpusonde::daemon {

// At the start or a reload. `before` is null for a new host.
HostView view_before_run(const PolledHost& host, const ProbeState& state, const HostView* before,
                         const std::vector<Alert>& alerts);

HostView view_after_run(const Poller::Run& run, const HostView& before,
                        const std::vector<Alert>& alerts);

// The time that a run which ends now stands for in usage and energy: as long as the result before
// it was fresh. Time in which nobody looked is not counted.
Seconds weight_of_run_after(const HostView& before);

}  // namespace gpusonde::daemon
