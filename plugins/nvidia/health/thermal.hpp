// How far each card is from its own slowdown point. `known` is the card's entry in the memo.
#pragma once

#include "health/card.hpp"
#include "health/sections.hpp"

namespace nvidia::health {

void learn_slowdown_point(const Section& section, CardHealth& card, Entry& known);
void set_thermal_margin(const Step& step, CardHealth& card, Entry& known);

}  // namespace nvidia::health
