// Why a request cannot be met, in words.
#pragma once

#include "server/reservations/allocator.hpp"

namespace gpusonde::reservations {

// Turns the short UUIDs and indexes in the wish into whole UUIDs, and sets its host. Throws Unmet.
void resolve_named_cards(const Pool& pool, Wish& wish);

// Why no wait would help. Empty if one might.
std::string why_never(const Allocator& allocator, const Reservation& request,
                      const ReservationSettings& settings);

// Why not in that span.
std::string why_not_then(const Allocator& allocator, const Reservation& request,
                         const ReservationSettings& settings, Span span);

// "GPU 0, 1 on ws01"
std::string words_for(const Placement& place);

}  // namespace gpusonde::reservations
