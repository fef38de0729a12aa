#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/cards.hpp"

namespace gpusonde::views {

struct Wish {
  double min_memory_mib = 0;    // That is not in use.
  std::optional<size_t> count;  // On one host; without it, all that are free.
  std::string model;            // A part of the name, in any letter case.
};

// For each host that can meet the wish, its cards. The hosts with the most to spare come first.
using Offers = std::vector<std::vector<Card>>;
Offers find_free(const Results& results, const Wish& wish);

// UUIDs, since CUDA may number the cards differently from nvidia-smi.
std::string devices_of(const std::vector<Card>& cards);
std::string free_lines(const Offers& offers);
// What the account may not check on those hosts. Empty if there is nothing.
std::string caveats_of(const Offers& offers);
std::string free_json(const Offers& offers);

}  // namespace gpusonde::views
