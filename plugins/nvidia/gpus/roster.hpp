// The cards that a target is known to have, for the `vanished` watch.
#pragma once

#include <vector>

#include "gpus/faults.hpp"
#include "gpus/memo.hpp"
#include "gpus/reading.hpp"

namespace nvidia::gpus {

// Learns the cards in `rows`, and returns the known ones that have neither a row nor a fault. If
// the rows are `complete`, each new card takes the place of an absent one, as after a swap.
std::vector<KnownCard> update_roster(std::vector<KnownCard>& cards, const std::vector<Row>& rows,
                                     const LostCards& lost, bool complete);

}  // namespace nvidia::gpus
