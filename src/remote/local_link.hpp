#pragma once

#include "base/event_loop.hpp"
#include "remote/link.hpp"

namespace gpusonde {

// Runs the runner on this machine.
LinkFactory local_links(EventLoop& loop);

}  // namespace gpusonde
