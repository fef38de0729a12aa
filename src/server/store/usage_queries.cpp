// The questions about hours, energy and counts of cards.
#include <algorithm>

#include "base/text.hpp"
#include "server/store/accounts.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/query_parts.hpp"

namespace gpusonde::store {
namespace {

// Gives the columns that a file adds, since nothing else in it would tell its range.
std::string begin_with_range(std::vector<std::string> names, const Question& question,
                             Sheet& sheet) {
  if (sheet.is_csv()) names.insert(names.end(), {"from", "to"});
  sheet.begin(std::move(names));
  const auto [from, to] = hours_of(question);
  return sheet.is_csv() ? fmt::format(", '{}', '{}'", format_time(from), format_time(to)) : "";
}

void ask_energy(Database& history, const Question& question, Sheet& sheet) {
  const std::string range = begin_with_range(
      {"uuid", "host", "model", "energy_kwh", "utilization_percent"}, question, sheet);
  const Tier& tier = kTiers.back();
  history.run(
      fmt::format(
          "SELECT uuid, host, model, round(sum(joules) / 3.6e6, 4) AS energy, "
          "round(avg(utilization * 0.1 / n), 1) {} FROM samples JOIN cards ON card = id "
          "WHERE step = ?1 AND span BETWEEN ?2 / ?4 AND ?3 / ?4 AND time > ?2 - 3600 AND time < ?3 "
          "AND ?5 IN ('', host) AND {} GROUP BY card ORDER BY energy DESC, uuid",
          range, is_named("uuid", 6)),
      {tier.step, seconds_of(question.from), seconds_of(question.to), tier.span, question.host,
       question.gpu},
      into(sheet));
}

std::string key_of(const std::string& by) {
  if (by == "day") return "date(hour, 'unixepoch')";
  if (by == "month") return "strftime('%Y-%m', hour, 'unixepoch')";
  return by == "total" ? "'all'" : by;
}

}  // namespace

std::pair<Time, Time> hours_of(const Question& question) {
  return {std::chrono::floor<std::chrono::hours>(question.from),
          std::chrono::ceil<std::chrono::hours>(question.to)};
}

void ask_usage(Database& history, const Question& question, Sheet& sheet) {
  const std::string& by = question.by;
  if (by == "gpu" && !question.user.empty())
    throw UserError("Energy for each GPU is not kept by user. Leave out 'user'.");
  if (by == "gpu") return ask_energy(history, question, sheet);
  if (!question.gpu.empty())
    throw UserError(
        "Hours are not kept for each GPU. Leave out 'gpu', or ask by gpu for its energy.");
  std::vector<std::string> names{by};
  if (by == "job") names.emplace_back("user");
  names.insert(names.end(),
               {"gpu_hours", "idle_hours", "energy_kwh", "reserved_hours", "reserved_unused_hours",
                "capacity_hours", "used_percent", "reserved_percent"});
  const std::string range = begin_with_range(names, question, sheet);

  constexpr const char* kAskedFor = "hour > ?1 - 3600 AND hour < ?2 AND ?3 IN ('', host)";
  const std::string key = key_of(by);
  // People have no capacity of their own, so they are set against all of it. The others get a row
  // even where nothing was used.
  const bool is_of_people = by == "user" || by == "job";
  const std::string capacity =
      is_of_people ? fmt::format("(SELECT sum(gpu_seconds) FROM capacity WHERE {})", kAskedFor)
                   : "sum(room)";
  const std::string capacity_rows = is_of_people
                                        ? ""
                                        : fmt::format(
                                              "UNION ALL SELECT {0}, '', 0, 0, 0, 0, 0, "
                                              "sum(gpu_seconds) FROM capacity WHERE {1} GROUP BY 1",
                                              key, kAskedFor);
  history.run(
      fmt::format(
          R"(
SELECT name {who}, round(sum(used) / 3600.0, 4), round(sum(idle) / 3600.0, 4), round(sum(energy) / 3.6e6, 4),
  round(sum(reserved) / 3600.0, 4), round(sum(unused) / 3600.0, 4), round(nullif({capacity}, 0) / 3600.0, 4),
  round(100 * sum(used) / {capacity}, 1), round(100 * sum(reserved) / {capacity}, 1) {range}
FROM (SELECT {key} AS name, user, gpu_seconds AS used, idle_seconds AS idle, joules AS energy,
        reserved_seconds AS reserved, unused_seconds AS unused, 0 AS room
      FROM usage WHERE {asked} AND ?4 IN ('', user) {capacity_rows})
GROUP BY name {who} {having} ORDER BY {order} name {who})",
          fmt::arg("who", by == "job" ? ", user" : ""), fmt::arg("capacity", capacity),
          fmt::arg("range", range), fmt::arg("key", key), fmt::arg("asked", kAskedFor),
          fmt::arg("capacity_rows", capacity_rows),
          fmt::arg("having", by == "job" || (by == "host" && !question.user.empty())
                                 ? "HAVING sum(used) > 0 OR name != '' AND sum(reserved) > 0"
                                 : ""),
          fmt::arg("order", by == "day" || by == "month" ? "" : "sum(used) DESC,")),
      {seconds_of(question.from), seconds_of(question.to), question.host, question.user},
      into(sheet));
}

int64_t ask_counts(Database& history, const Question& question, Sheet& sheet) {
  constexpr int64_t kMostPoints = 1500;
  const int64_t step =
      60 * (1 + (seconds_of(question.to) - seconds_of(question.from)) / 60 / kMostPoints);
  std::vector<std::string> names{"time"};
  std::string means;
  for (const char* name : kCountNames) {
    names.emplace_back(name);
    means += fmt::format(", round(avg({}), 1)", name);
  }
  sheet.begin(names);
  history.run("SELECT strftime('%Y-%m-%dT%H:%M:%SZ', time / ?3 * ?3, 'unixepoch')" + means +
                  " FROM counts WHERE time > ?1 - 60 AND time < ?2 GROUP BY time / ?3",
              {seconds_of(question.from), seconds_of(question.to), step}, into(sheet));
  return step;
}

}  // namespace gpusonde::store
