#pragma once

#include "loop/event_loop.hpp"
#include "transport/link.hpp"

namespace gpusonde {

// Runs the runner on this machine.
LinkFactory local_links(EventLoop& loop);

}  // namespace gpusonde
