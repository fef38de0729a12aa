#pragma once

#include <vector>

#include "collectd.hpp"

namespace collectd {

// The settings of each host in a <Plugin gpusonde> block. Throws std::runtime_error.
std::vector<Json> hosts_in(const oconfig_item_t& block);

}  // namespace collectd
