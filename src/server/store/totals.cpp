#include "server/store/totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

constexpr int64_t kHour = 3600;
// With it, a year takes about as few long steps as its two ends take days.
constexpr int64_t kLongStep = 16 * kDay;

int64_t floor_to(int64_t time, int64_t step) {
  return time - (time % step + step) % step;
}

int64_t ceil_to(int64_t time, int64_t step) {
  return floor_to(time + step - 1, step);
}

// All before it is summed.
std::optional<int64_t> summed_until(Database& history) {
  return history.number("SELECT time FROM marks WHERE name = 'summed'");
}

std::optional<int64_t> first_hour(Database& history, int64_t from = INT64_MIN) {
  return history.number("SELECT min(hour) FROM capacity WHERE hour >= ?", {from});
}

std::string all_totals() {
  return fmt::format("step IN ({}, {}) AND facet IN ('host', 'model')", kDay, kLongStep);
}

std::string hourly_rows(const std::string& hours) {
  return fmt::format(
      "SELECT hour, host, user, job, model, gpu_seconds AS used, idle_seconds AS idle, joules AS "
      "energy, reserved_seconds AS reserved, unused_seconds AS unused, 0.0 AS room FROM usage "
      "WHERE {0} "
      "UNION ALL SELECT hour, host, '', '', model, 0.0, 0.0, 0.0, 0.0, 0.0, gpu_seconds FROM "
      "capacity WHERE {0}",
      hours);
}

std::string hours_between(int64_t from, int64_t to) {
  return fmt::format("hour >= {} AND hour < {}", from, to);
}

// Rows are ordered by hour and then host, so only a list of hours lets SQLite go straight to a
// host.
std::string each_hour_between(int64_t from, int64_t to) {
  return fmt::format(
      "hour IN (WITH RECURSIVE hours(one) AS (SELECT {} UNION ALL SELECT one + 3600 FROM hours "
      "WHERE one + 3600 < {}) SELECT one FROM hours)",
      from, to);
}

std::string summed_rows(Facet facet, int64_t step, int64_t from, int64_t to) {
  const bool is_of_hosts = facet == Facet::kHost;
  return fmt::format(
      "SELECT start, {}, user, '', {}, used, idle, energy, reserved, unused, room FROM totals "
      "WHERE step = {} AND facet = '{}' AND start >= {} AND start < {}",
      is_of_hosts ? "name" : "''", is_of_hosts ? "''" : "name", step,
      is_of_hosts ? "host" : "model", from, to);
}

void sum_day(Database& history, int64_t day) {
  for (const char* key : {"'model', ?1, model, user", "'host', ?1, host, ''"}) {
    history.run(
        fmt::format("INSERT INTO totals SELECT {0}, {1}, sum(used), sum(idle), sum(energy), "
                    "sum(reserved), sum(unused), sum(room) FROM ({2}) GROUP BY 4, 5",
                    kDay, key, hourly_rows("hour >= ?1 AND hour < ?2")),
        {day, day + kDay});
  }
  history.run(
      "INSERT INTO totals SELECT ?3, facet, ?4, name, user, used, idle, energy, reserved, unused, "
      "room "
      "FROM totals WHERE step = ?1 AND facet IN ('host', 'model') AND start = ?2 "
      "ON CONFLICT DO UPDATE SET used = used + excluded.used, idle = idle + excluded.idle, "
      "energy = energy + excluded.energy, reserved = reserved + excluded.reserved, "
      "unused = unused + excluded.unused, room = room + excluded.room",
      {kDay, day, kLongStep, floor_to(day, kLongStep)});
}

}  // namespace

bool sum_next_day(Database& history, Time now) {
  const auto hour = first_hour(history, summed_until(history).value_or(INT64_MIN));
  // Runs that began before midnight are still written for a while.
  if (!hour || floor_to(*hour, kDay) + kDay + kHour > seconds_of(now)) return false;
  const int64_t day = floor_to(*hour, kDay);
  history.transact([&] {
    sum_day(history, day);
    history.run("INSERT OR REPLACE INTO marks VALUES ('summed', ?)", {day + kDay});
  });
  return true;
}

void reopen_totals(Database& history, Time time) {
  if (seconds_of(time) >= summed_until(history).value_or(INT64_MIN)) return;
  const int64_t start = floor_to(seconds_of(time), kLongStep);
  history.run("DELETE FROM totals WHERE " + all_totals() + " AND start >= ?", {start});
  history.run("UPDATE marks SET time = ? WHERE name = 'summed'", {start});
}

void drop_totals_with_hours_before(Database& history, int64_t time) {
  history.run("DELETE FROM totals WHERE " + all_totals() + " AND start <= ?", {time - kHour});
}

std::string UsageRows::sql(Database& history) const {
  const auto summed = summed_until(history);
  if (!summed) return hourly_rows(hours_between(from, to));
  // A sum that reaches back before the first hour holds hours that have been dropped since.
  const int64_t start = std::max(from, first_hour(history).value_or(from));
  const int64_t first_day = ceil_to(start, kDay);
  const int64_t days_end = floor_to(std::min(to, *summed), kDay);
  if (facet == Facet::kNone && !of_few_hosts.empty()) {
    const int64_t end =
        std::min(to, history.number("SELECT max(hour) FROM capacity").value_or(0) + kHour);
    if (start < end) return hourly_rows(each_hour_between(start, end) + " AND " + of_few_hosts);
  }
  if (facet == Facet::kNone || first_day >= days_end) return hourly_rows(hours_between(from, to));

  const int64_t long_start =
      keeps_days_apart ? days_end : std::min(ceil_to(first_day, kLongStep), days_end);
  const int64_t long_end = std::max(floor_to(days_end, kLongStep), long_start);
  return joined(
      {hourly_rows(hours_between(from, first_day)), summed_rows(facet, kDay, first_day, long_start),
       summed_rows(facet, kLongStep, long_start, long_end),
       summed_rows(facet, kDay, long_end, days_end), hourly_rows(hours_between(days_end, to))},
      " UNION ALL ");
}

}  // namespace gpusonde::store
