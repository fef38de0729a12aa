#include "server/store/totals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

constexpr int64_t kHour = 3600;
// Each divides the one before. With them, any year is covered by about 14 sums.
constexpr std::array kSteps{64 * kDay, 16 * kDay, 4 * kDay, kDay};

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

// Its ends are SQL. A writer gives parameters, since its connection keeps each statement for good.
struct Hours {
  std::string from;
  std::string to;
};

// A range as the fewest sums, and the hours that those leave over.
struct Cover {
  std::vector<Hours> hours;
  // Conditions in SQL. Each lists its starts, which lets SQLite go on to the next column of a key.
  std::vector<std::string> sums;
};

Cover cover_of(Database& history, int64_t from, int64_t to, int64_t longest_step) {
  const auto between = [](int64_t start, int64_t end) {
    return Hours{std::to_string(start), std::to_string(end)};
  };
  const auto summed = summed_until(history);
  if (!summed) return {{between(from, to)}, {}};
  // A sum that reaches back before the first hour holds hours that have been dropped since.
  const int64_t first_day = ceil_to(std::max(from, first_hour(history).value_or(to)), kDay);
  const int64_t days_end = floor_to(std::min(to, *summed), kDay);
  if (first_day >= days_end) return {{between(from, to)}, {}};
  std::map<int64_t, std::vector<int64_t>> starts_by_step;
  for (int64_t start = first_day; start < days_end;) {
    const int64_t step = *std::ranges::find_if(kSteps, [&](int64_t one) {
      return one <= longest_step && start % one == 0 && start + one <= days_end;
    });
    starts_by_step[step].push_back(start);
    start += step;
  }
  Cover cover{{between(from, first_day), between(days_end, to)}, {}};
  for (const auto& [step, starts] : starts_by_step)
    cover.sums.push_back(fmt::format("step = {} AND start IN ({})", step, fmt::join(starts, ",")));
  return cover;
}

std::string hourly_rows(const Hours& hours, const std::string& of_hosts,
                        const std::string& of_user) {
  return fmt::format(
      "SELECT hour, host, user, job, model, gpu_seconds AS used, idle_seconds AS idle, joules AS "
      "energy, reserved_seconds AS reserved, unused_seconds AS unused, 0.0 AS room FROM usage "
      "WHERE {0} AND {1} "
      "UNION ALL SELECT hour, host, '', '', model, 0.0, 0.0, 0.0, 0.0, 0.0, gpu_seconds FROM "
      "capacity WHERE {0}",
      fmt::format("hour >= {} AND hour < {} AND {}", hours.from, hours.to, of_hosts), of_user);
}

std::string summed_rows(const char* facet, const std::string& condition, const char* index = "") {
  return fmt::format(
      "SELECT start, host, user, job, model, used, idle, energy, reserved, unused, room FROM "
      "totals {} WHERE facet = '{}' AND {}",
      index, facet, condition);
}

std::string only_capacity(const std::string& rows) {
  return "SELECT start, host, '', '', model, 0.0, 0.0, 0.0, 0.0, 0.0, room FROM (" + rows + ")";
}

// A row for each card and span. Grouping by card alone would make SQLite sort the samples.
std::string hourly_energy(const Hours& hours, const std::string& cards) {
  const Tier& tier = kTiers.back();
  return fmt::format(
      "SELECT card, sum(joules) AS joules, total(utilization * 0.1 / n) AS utilization, "
      "count(utilization) AS hours FROM samples WHERE step = {0} AND span IN (WITH RECURSIVE "
      "spans(one) AS (SELECT {2} / {1} UNION ALL SELECT one + 1 FROM spans WHERE one < ({3} - 1) / "
      "{1}) SELECT one FROM spans) AND card IN ({4}) AND time >= {2} AND time < {3} GROUP BY span, "
      "card",
      tier.step, tier.span, hours.from, hours.to, cards);
}

void sum_day(Database& history, int64_t day) {
  const Hours hours{"?1", "?2"};
  for (const auto& [key, of_rows] : {std::pair("'model', '', user, model, ''", "true"),
                                     {"'host', host, '', model, ''", "true"},
                                     {"'holder', host, user, model, job", "user != ''"}}) {
    history.run(fmt::format("INSERT INTO totals SELECT {}, ?1, {}, sum(used), sum(idle), "
                            "sum(energy), sum(reserved), sum(unused), sum(room) FROM ({}) WHERE {} "
                            "GROUP BY 4, 5, 6, 7",
                            kDay, key, hourly_rows(hours, "true", "true"), of_rows),
                {day, day + kDay});
  }
  history.run(fmt::format("INSERT INTO card_totals SELECT {}, ?1, * FROM ({})", kDay,
                          hourly_energy(hours, "SELECT id FROM cards")),
              {day, day + kDay});
}

void add_day_to_step(Database& history, int64_t day, int64_t step) {
  history.run(
      "INSERT INTO totals SELECT ?3, ?4, facet, host, user, model, job, used, idle, energy, "
      "reserved, unused, room FROM totals WHERE step = ?1 AND start = ?2 AND facet IN ('host', "
      "'model') ON CONFLICT DO UPDATE SET used = used + excluded.used, idle = idle + "
      "excluded.idle, energy = energy + excluded.energy, reserved = reserved + excluded.reserved, "
      "unused = unused + excluded.unused, room = room + excluded.room",
      {kDay, day, step, floor_to(day, step)});
  history.run(
      "INSERT INTO card_totals SELECT ?3, ?4, card, joules, utilization, hours FROM card_totals "
      "WHERE step = ?1 AND start = ?2 ON CONFLICT DO UPDATE SET joules = coalesce(joules + "
      "excluded.joules, joules, excluded.joules), utilization = utilization + "
      "excluded.utilization, hours = hours + excluded.hours",
      {kDay, day, step, floor_to(day, step)});
}

// `condition` has one parameter.
void drop_totals(Database& history, const char* condition, int64_t time) {
  for (const char* table : {"totals", "card_totals"}) {
    history.run(fmt::format("DELETE FROM {} WHERE step IN ({}) AND {}", table,
                            fmt::join(kSteps, ","), condition),
                {time});
  }
}

}  // namespace

bool sum_next_day(Database& history, Time now) {
  const auto hour = first_hour(history, summed_until(history).value_or(INT64_MIN));
  // Runs that began before midnight are still written for a while.
  if (!hour || floor_to(*hour, kDay) + kDay + kHour > seconds_of(now)) return false;
  const int64_t day = floor_to(*hour, kDay);
  history.transact([&] {
    sum_day(history, day);
    for (const int64_t step : kSteps) {
      if (step != kDay) add_day_to_step(history, day, step);
    }
    history.run("INSERT OR REPLACE INTO marks VALUES ('summed', ?)", {day + kDay});
  });
  return true;
}

void reopen_totals(Database& history, Time time) {
  if (seconds_of(time) >= summed_until(history).value_or(INT64_MIN)) return;
  const int64_t start = floor_to(seconds_of(time), kSteps.front());
  drop_totals(history, "start >= ?", start);
  history.run("UPDATE marks SET time = ? WHERE name = 'summed'", {start});
}

void drop_totals_with_hours_before(Database& history, int64_t time) {
  drop_totals(history, "start <= ?", time - kHour);
}

std::string UsageRows::sql(Database& history) const {
  const std::string of_user = user.empty() ? "true" : "user = " + user;
  const Cover cover = cover_of(history, from, to, keeps_days_apart ? kDay : kSteps.front());
  std::vector<std::string> parts;
  parts.reserve(cover.hours.size() + cover.sums.size() + 1);
  for (const Hours& hours : cover.hours) parts.push_back(hourly_rows(hours, of_hosts, of_user));
  for (const std::string& sums : cover.sums) {
    const std::string rows =
        facet == Facet::kModel
            ? summed_rows("model", fmt::format("{} AND (user = '' OR {})", sums, of_user))
            : summed_rows("host", fmt::format("{} AND {}", sums, of_hosts));
    parts.push_back(facet == Facet::kHolder ? only_capacity(rows) : rows);
  }
  if (facet == Facet::kHolder) {
    // Without statistics, SQLite would read all of each day rather than take that index.
    for (const std::string& days : cover_of(history, from, to, kDay).sums)
      parts.push_back(summed_rows("holder",
                                  fmt::format("{} AND {} AND {}", days, of_hosts, of_user),
                                  user.empty() ? "" : "INDEXED BY totals_by_user"));
  }
  return joined(parts, " UNION ALL ");
}

std::string energy_rows(Database& history, int64_t from, int64_t to, const std::string& cards) {
  const Tier& tier = kTiers.back();
  // Each span of the range is looked up, so a range far beyond the samples is cut to them.
  const auto span = [&](const char* end) {
    return history
        .number(fmt::format("SELECT {}(span) FROM samples WHERE step = ?", end), {tier.step})
        .value_or(0);
  };
  const Cover cover = cover_of(history, std::max(from, span("min") * tier.span),
                               std::min(to, (span("max") + 1) * tier.span), kSteps.front());
  std::vector<std::string> parts;
  parts.reserve(cover.hours.size() + cover.sums.size());
  for (const Hours& hours : cover.hours) parts.push_back(hourly_energy(hours, cards));
  for (const std::string& sums : cover.sums) {
    parts.push_back(fmt::format(
        "SELECT card, joules, utilization, hours FROM card_totals WHERE {} AND +card IN ({})", sums,
        cards));
  }
  return joined(parts, " UNION ALL ");
}

}  // namespace gpusonde::store
