#pragma once

#include "base/event_loop.hpp"
#include "remote/link.hpp"

namespace gpusonde {

// For a target that cannot even be tried.
LinkFactory failing_links(EventLoop& loop, Problem failure);

}  // namespace gpusonde
