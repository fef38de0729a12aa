#pragma once

#include "collectd.hpp"

namespace collectd {

// Dispatches a result's numbers under its host's name. `collectors` is as gpusonde_describe has it.
void dispatch_values(const Json& result, const Json& collectors);

}  // namespace collectd
