// Sums of usage, capacity and energy over days, so that a long range need not read every hour.
// Everything here throws StoreError.
#pragma once

#include <string>

#include "server/store/database.hpp"

namespace gpusonde::store {

// What a sum keeps apart.
enum class Facet {
  kModel,   // The model and the user.
  kHost,    // The host and the model.
  kHolder,  // The host, user, model and job. These are many, so only single days are summed.
};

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
  bool keeps_days_apart;
  // These are SQL, and need a facet that has their column.
  std::string of_hosts;  // A condition.
  std::string user;      // A parameter, or empty for all. Capacity is not limited by it.

  std::string sql(Database& history) const;
};

// Likewise for the cards whose ids `cards` selects. The columns are card, joules, the sum of each
// hour's mean utilization in percent, and the number of those hours.
std::string energy_rows(Database& history, int64_t from, int64_t to, const std::string& cards);

}  // namespace gpusonde::store
