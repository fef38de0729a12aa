#include "server/store/retention.hpp"

#include <algorithm>

#include "server/store/history_schema.hpp"
#include "server/store/totals.hpp"

namespace gpusonde::store {
namespace {

// One span at a time, so that the log of a transaction stays small.
void drop_spans_before(Database& history, const Tier& tier, int64_t span) {
  for (auto first = first_span(history, tier); first && *first < span;
       first = first_span(history, tier)) {
    history.run("DELETE FROM samples WHERE step = ? AND span = ?", {tier.step, first});
    history.run("DELETE FROM readings WHERE step = ? AND span = ?", {tier.step, first});
  }
}

void drop_records_before(Database& history, int64_t time) {
  history.run("DELETE FROM events WHERE time < ?", {time});
  history.run("DELETE FROM evidence WHERE time < ?", {time});
  // Jobs have no index by time, so they are searched only when an hour of usage has gone.
  if (history.run("DELETE FROM usage WHERE hour + 3600 <= ?1 AND hour < ?1", {time}) > 0)
    history.run("DELETE FROM jobs WHERE last < ?", {time});
  // In this order, since every sum from the first hour of capacity on is taken to be there.
  history.run("DELETE FROM capacity WHERE hour <= ?1 - 3600", {time});
  drop_totals_with_hours_before(history, time);
  history.run("DELETE FROM series WHERE until <= ?", {time});
  history.run("DELETE FROM counts WHERE time < ?", {time});
}

}  // namespace

int64_t used_bytes(Database& history) {
  return (history.number("PRAGMA page_count").value_or(0) -
          history.number("PRAGMA freelist_count").value_or(0)) *
         history.number("PRAGMA page_size").value_or(0);
}

void prune_before(Database& history, Time time) {
  const int64_t cut = time.time_since_epoch().count();
  for (const Tier& tier : kTiers) {
    drop_spans_before(history, tier, cut / tier.span);
    for (const std::string table : {"samples", "readings"}) {
      history.run("DELETE FROM " + table + " WHERE step = ?1 AND span = ?2 AND time + ?1 <= ?3",
                  {tier.step, cut / tier.span, cut});
    }
  }
  drop_records_before(history, cut);
  history.run("PRAGMA incremental_vacuum");
}

void drop_expired(Database& history, const HistorySettings& settings, Time now,
                  Seconds most_advance) {
  const int64_t clock = now.time_since_epoch().count();
  const auto before = history.number("SELECT time FROM marks WHERE name = 'aged'");
  const int64_t mark =
      std::min(clock, before.value_or(clock) + static_cast<int64_t>(most_advance.count()));
  history.run("INSERT OR REPLACE INTO marks VALUES ('aged', ?)", {mark});
  const std::array lives{settings.samples, settings.five_minutes, settings.hours};
  for (size_t i = 0; i < kTiers.size(); ++i) {
    drop_spans_before(history, kTiers.at(i),
                      (mark - static_cast<int64_t>(lives.at(i).count())) / kTiers.at(i).span);
  }
  drop_records_before(history, mark - static_cast<int64_t>(settings.hours.count()));
}

bool shrink_to_fit(Database& history, int64_t max_bytes) {
  if (used_bytes(history) <= max_bytes) return false;
  // Each tier first keeps its newest span, and gives that up only if nothing else is left.
  for (const int64_t kept_spans : {1, 0}) {
    for (const Tier& tier : kTiers) {
      while (used_bytes(history) > max_bytes) {
        const auto first = first_span(history, tier);
        if (!first || !first_span(history, tier, *first + kept_spans)) break;
        drop_spans_before(history, tier, *first + 1);
        if (tier.step == kTiers.back().step) drop_records_before(history, (*first + 1) * tier.span);
      }
    }
  }
  history.run("PRAGMA incremental_vacuum");
  return true;
}

}  // namespace gpusonde::store
