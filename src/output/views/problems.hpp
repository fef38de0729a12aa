#pragma once

#include <string>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

// What is wrong in a fleet, in words and with what to do. Hosts that failed alike share one entry,
// and so do like alerts.
std::string problems_text(const Results& results, const Style& style);

// "12 hosts, 24 GPUs: 9 free, 11 busy, 2 idle, 2 sick; 1 host not checked"
std::string summary_line(const Results& results);

// One line on the hosts whose cards are not known, or nothing.
std::string unchecked_line(const Results& results);

// Likewise on those that a server keeps out.
std::string out_of_service_line(const Results& results);

// A line for each user who is on a card that someone else has reserved.
std::string intrusions_text(const Results& results);

// One line on the cards that would be free without their reservations.
std::string reserved_line(const Results& results);

// "ws[01-04] have no NVLink.", for the collectors that found nothing to look at.
std::string moot_line(const Results& results, const Style& style);

}  // namespace gpusonde::views
