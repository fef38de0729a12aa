// The partitions of cards in MIG mode. Only `nvidia-smi -L` has their UUIDs and profiles, and only
// `-q` their memory and processes.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>

namespace nvidia::mig {

// Its text points into the replies.
struct Partition {
  std::string_view uuid;
  std::string_view profile;  // "3g.40gb", or "1c.3g.40gb" for a part of a GPU instance.
  std::optional<unsigned> gpu_instance;
  std::optional<unsigned> compute_instance;
  std::optional<double> total_mib;  // Of the whole GPU instance, as is the next.
  std::optional<double> used_mib;
  std::set<unsigned> pids;
};

using Partitions = std::map<unsigned, Partition>;  // By their numbers on the card.

// By the card's UUID. A card that either reply lacks is left out.
std::map<std::string_view, Partitions> read_partitions(std::string_view list,
                                                       std::string_view report);

}  // namespace nvidia::mig
