// Keeps the history within its age and size. Everything here throws StoreError.
#pragma once

#include "config/server_settings.hpp"
#include "server/store/database.hpp"

namespace gpusonde::store {

// Removes all that is from before that time, and gives the space back.
void prune_before(Database& history, Time time);

// Ages are counted from a mark that follows the clock by `most_advance` at most, so that a clock
// which has jumped ahead cannot empty the history.
void drop_expired(Database& history, const HistorySettings& settings, Time now,
                  Seconds most_advance);

// Drops the oldest of the finest data until the rest fits. Returns whether it had to.
bool shrink_to_fit(Database& history, int64_t max_bytes);

int64_t used_bytes(Database& history);

}  // namespace gpusonde::store
