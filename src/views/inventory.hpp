// Cards, slots, links and switches, from the collector `inventory`.
#pragma once

#include <string>

#include "model/cards.hpp"
#include "views/style.hpp"

namespace gpusonde::views {

std::string inventory_table(const Results& results, const Style& style);
std::string inventory_csv(const Results& results);
// An array, with an object for each host.
std::string inventory_json(const Results& results);
std::string host_inventory_json(const Result& result);

// Empty if the host's inventory is whole.
std::string inventory_problem(const Result& result);

}  // namespace gpusonde::views
