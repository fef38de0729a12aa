// Compares a reservation with what its host's last run saw. It does no I/O, and reads no clock.
#pragma once

#include "model/alert.hpp"
#include "server/reservations/allocator.hpp"

namespace gpusonde::reservations {

inline constexpr const char* kIntrusionWatch = "reservation-intruded";

// What its owner has to know of its cards, or nothing. `host` is null if it is no longer watched.
std::string problem_of(Reservation& reservation, const PoolHost* host, Time now);

// For one that is active. What a run could not see neither counts nor clears.
std::set<std::string> intruders_of(const Reservation& reservation, const PoolHost& host,
                                   const Calendar& calendar, const ReservationSettings& settings);

// Adds to the time for which it has been seen unused, or starts that anew.
void count_unused_time(Reservation& reservation, const PoolHost& host,
                       const ReservationSettings& settings);

// It affects the reservation's owner.
Alert notice_on(const Reservation& reservation, std::string watch, std::string message,
                std::string action);
Alert intrusion_alert(const Reservation& reservation, const std::string& intruder, Time now);

}  // namespace gpusonde::reservations
