// Sums of usage and capacity over days, so that a long range need not read every host's hours.
// Everything here throws StoreError.
#pragma once

#include <string>

#include "server/store/database.hpp"

namespace gpusonde::store {

// What the sums keep apart.
enum class Facet { kModelAndUser, kHost, kNone };

// Sums the earliest day that has ended and is not summed. Returns false if there is none.
bool sum_next_day(Database& history, Time now);
// For a run at that time. If the clock was set back, its day may be summed already.
void reopen_totals(Database& history, Time time);
void drop_totals_with_hours_before(Database& history, int64_t time);

// SQL for the rows of usage and of capacity in the hours [from, to): as sums of that facet where
// there are such, and else as they were written. The columns are hour, host, user, job, model,
// used, idle, energy, reserved, unused and room. Capacity has no user, and what a facet lacks is
// empty.
struct UsageRows {
  int64_t from;
  int64_t to;
  Facet facet;
  bool keeps_days_apart = false;
  std::string of_few_hosts = {};  // SQL for those, if only a few are wanted.

  std::string sql(Database& history) const;
};

}  // namespace gpusonde::store
