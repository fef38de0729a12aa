// How long a port has been down in the last hour, as far as runs now and then can tell.
#pragma once

#include <cstdint>

#include "collectors.hpp"

namespace linux_host::rdma {

// `known` is the port's entry in the memo, and `last_run` the time of the run before, in this boot.
double add_downtime(Entry& known, bool is_down, std::optional<int64_t> last_run, int64_t now);

}  // namespace linux_host::rdma
