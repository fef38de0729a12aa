// What else decides whether a link that is down is a fault: NVSwitches, and cards in MIG mode.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nvlink/reading.hpp"
#include "plugin.hpp"

namespace nvidia::nvlink {

struct Surroundings {
  size_t switches = 0;
  bool knows_bus = true;
  bool knows_modes = true;
  bool has_far_switch = false;  // A link leads to something other than a card, as in a rack.
  std::set<std::string, std::less<>> mig_addresses;  // With an empty one for a card that has none.
};

// MIG turns a card's links off, and older drivers then only say that they are inactive. Marks those
// cards. `query` is its entry in the memo. Returns false while it waits.
bool find_mig(const Step& step, std::vector<CardLinks>& cards, Surroundings& around, Entry& query);

}  // namespace nvidia::nvlink
