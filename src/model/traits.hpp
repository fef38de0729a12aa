// What should be alike among like hosts: the driver, the VBIOS and a few settings.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/device.hpp"

namespace gpusonde {

struct Trait {
  std::string_view name;
  std::string (*value_of)(const Device&);  // Empty if it is not known.
  bool is_of_host = false;                 // It does not depend on the model.
  bool depends_on_maker = false;           // Consumer cards of one model differ in it by design.
  bool has_own_watch = false;              // A sick card's alert may be about it already.
};

inline constexpr std::string_view kValueSeparator = " and ";

extern const std::array<Trait, 5> kTraits;

// By model, the values that a host's listed cards have, such as "500 W and 700 W". A model without
// any is left out.
std::map<std::string, std::string> values_by_model(
    const Trait& trait, const std::vector<Device>& devices,
    const std::function<bool(const Device&)>& counts = nullptr);

}  // namespace gpusonde
