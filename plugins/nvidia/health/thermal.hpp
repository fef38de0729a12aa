// How far each card is from its own slowdown point. `known` is the card's entry in the memo.
#pragma once

#include "health/card.hpp"
#include "health/sections.hpp"

namespace nvidia::health {

void learn_slowdown_point(const Section& section, Card& card, Entry& known);
void set_thermal_margin(const Step& step, Card& card, Entry& known);

}  // namespace nvidia::health
