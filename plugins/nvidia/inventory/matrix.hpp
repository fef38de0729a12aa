#pragma once

#include <map>
#include <string>
#include <string_view>

namespace nvidia::inventory {

// From `topo -m` or `topo -p2p r`: for each GPU's index, "1=NV18 2=SYS", its cell for every other.
std::map<unsigned, std::string> read_matrix(std::string_view text);

}  // namespace nvidia::inventory
