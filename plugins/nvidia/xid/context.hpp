// What the cards' readings in this run add to the events of the log.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin.hpp"
#include "xid/tally.hpp"

namespace nvidia::xid {

// For how long an event that ends by itself is a warning.
inline constexpr double kRecentSeconds = 600;

// In seconds, of the event's last line.
std::optional<double> age_of(const Step& step, const Event& event);

// The card's recovery action, as `health` words it. Empty if that is not known.
std::string_view recovery_action_of(const Step& step, std::string_view uuid);

// The address of the one card that an Xid, or else a recovery action, shows to be sick. Empty if
// there is none, or several.
std::string sick_card_address(const Step& step, const std::vector<Event>& events);

// Lowers or softens the events that their cards have got over.
void excuse_recovered(const Step& step, std::vector<Event>& events);

}  // namespace nvidia::xid
