// A device in a result's field "devices". docs/formats.md describes it.
#pragma once

#include "output/formats/json_value.hpp"

namespace gpusonde {

Json to_json(const Booking& booking);
Json to_json(const Device& device);

// From a server. Throws Json::exception or UserError.
Device device_from(const Json& object);

}  // namespace gpusonde
