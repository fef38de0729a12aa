#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/devices.hpp"

namespace gpusonde::views {

struct Wish {
  double min_memory_mib = 0;    // That is not in use.
  std::optional<size_t> count;  // On one host; without it, all that are free.
  std::string model;            // A part of the name, in any letter case.
  bool can_share = false;       // A card that others are on will do, if it has memory to spare.
};

// For each host and vendor that can meet the wish, its cards. The hosts with the most to spare come
// first.
using Offers = std::vector<std::vector<Device>>;
Offers find_free(const Results& results, const Wish& wish);

// Not indexes, since a job may number the cards in another order.
std::string ids_of(const std::vector<Device>& cards);
std::string free_lines(const Offers& offers);
// What the account may not check on those hosts, and which of the cards are booked for later.
// Empty if there is nothing.
std::string caveats_of(const Offers& offers);
std::string free_json(const Offers& offers);

}  // namespace gpusonde::views
