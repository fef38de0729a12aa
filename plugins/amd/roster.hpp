// The cards that a host has had. The memo has an entry for each, by its id.
#pragma once

#include "card.hpp"

namespace amd {

inline constexpr const char* kFault = "fault";
inline constexpr const char* kVanished = "vanished";

bool has_known_cards(const Entries& memo);

// Gives each card its id and remembers it. `host` is any text that tells this host from others.
void identify(std::vector<Card>& cards, const Bus& bus, std::string_view host, Entries& memo);

// Reports each card that the host had, or that is on its bus, and that the driver does not have.
// Returns whether there is one.
bool report_absent_cards(const Step& step, const std::vector<Card>& cards, const Bus& bus,
                         const Entries& memo);

}  // namespace amd
