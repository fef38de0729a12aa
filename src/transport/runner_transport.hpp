#pragma once

#include <memory>
#include <string>

#include "loop/event_loop.hpp"
#include "transport/link.hpp"
#include "transport/transport.hpp"

namespace gpusonde {

// Speaks to a runner over SSH or on this machine, and keeps it between runs.
std::unique_ptr<Transport> make_runner_transport(EventLoop& loop, LinkFactory links,
                                                 std::shared_ptr<const std::string> script);

}  // namespace gpusonde
