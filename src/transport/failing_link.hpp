#pragma once

#include "loop/event_loop.hpp"
#include "transport/link.hpp"

namespace gpusonde {

// For a target that cannot even be tried.
LinkFactory failing_links(EventLoop& loop, Failure failure);

}  // namespace gpusonde
