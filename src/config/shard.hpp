#pragma once

#include <string_view>

#include "base/text.hpp"

namespace gpusonde {

// From 1 to `shards`. Each shard draws a lot for the host and the highest wins, so a new shard
// takes its share from all, and no other host moves. It is the same in every release.
inline unsigned shard_of(std::string_view host, unsigned shards) {
  const uint64_t seed = stable_hash(lower_case(host));
  unsigned winner = 1;
  uint64_t highest = 0;
  for (unsigned shard = 1; shard <= shards; ++shard) {
    uint64_t lot = seed + shard * 0x9E3779B97F4A7C15;
    lot = (lot ^ (lot >> 30U)) * 0xBF58476D1CE4E5B9;
    lot = (lot ^ (lot >> 27U)) * 0x94D049BB133111EB;
    lot ^= lot >> 31U;
    if (lot < highest) continue;
    highest = lot;
    winner = shard;
  }
  return winner;
}

}  // namespace gpusonde
