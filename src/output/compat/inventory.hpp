// Cards, slots, links and switches, in the released shape of NVIDIA's collector `inventory`.
#pragma once

#include <string>

#include "model/devices.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {

inline constexpr const char* kInventoryCollector = "inventory";
inline constexpr const char* kInventoryMaxAge = "collector:inventory:max-age";

std::string inventory_table(const Results& results, const Style& style);
// The gpu_metadata.json of NVIDIA's NVSentinel.
std::string nvsentinel_json(const Result& result, const std::string& node);
std::string inventory_csv(const Results& results);
std::string inventory_csv_rows(const Result& result);
// An array, with an object for each host.
std::string inventory_json(const Results& results);
std::string host_inventory_json(const Result& result);

// For each card with an NVLink to others, directly or through a switch: a bit for each one's index.
std::map<std::string_view, uint64_t> linked_cards_of(const Result& result);

// Empty if the host's inventory is whole.
std::string inventory_problem(const Result& result);

}  // namespace gpusonde::views
