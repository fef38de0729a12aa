#pragma once

#include <memory>
#include <string>

#include "base/event_loop.hpp"
#include "remote/link.hpp"
#include "remote/transport.hpp"

namespace gpusonde {

// Speaks to a runner over SSH or on this machine, and keeps it between runs. `timeout` is a
// run's whole time, of which a deadline may leave less.
std::unique_ptr<Transport> make_runner_transport(EventLoop& loop, std::string host,
                                                 LinkFactory links,
                                                 std::shared_ptr<const std::string> script,
                                                 Seconds timeout);

}  // namespace gpusonde
