// A reservation in answers and in the stored state.
#pragma once

#include "output/formats/json_value.hpp"
#include "server/reservations/reservation.hpp"

namespace gpusonde::reservations {

Json shown_json(const Reservation& reservation);
Json stored_json(const Reservation& reservation);
// Throws Json::exception.
Reservation reservation_from(const Json& stored);

}  // namespace gpusonde::reservations
