// The questions about hours, energy and counts of cards.
#include <algorithm>

#include "base/text.hpp"
#include "server/store/accounts.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/query_parts.hpp"
#include "server/store/totals.hpp"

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

void ask_energy(Database& history, const Scope& question, Sheet& sheet) {
  const std::string range = begin_with_range(
      {"uuid", "host", "model", "energy_kwh", "utilization_percent"}, question, sheet);
  const auto [from, to] = hours_of(question);
  const std::string cards = fmt::format("SELECT id FROM cards WHERE {} AND {}",
                                        question.has_host("host", 1), is_named("uuid", 2));
  history.run(
      fmt::format(
          "SELECT uuid, host, model, energy, load {} FROM (SELECT card, round(sum(joules) / "
          "3.6e6, 4) AS energy, round(sum(utilization) / sum(hours), 1) AS load FROM ({}) "
          "GROUP BY card) JOIN cards ON card = id ORDER BY energy DESC, uuid",
          range, energy_rows(history, seconds_of(from), seconds_of(to), cards)),
      {question.host, question.gpu}, into(sheet));
}

std::string key_of(const std::string& by) {
  if (by == "day") return "date(hour, 'unixepoch')";
  if (by == "month") return "strftime('%Y-%m', hour, 'unixepoch')";
  return by == "total" ? "'all'" : by;
}

// The coarsest sums that can answer the question.
Facet facet_for(const Scope& question) {
  const std::string& by = question.by;
  if (by == "job") return Facet::kHolder;
  if (by != "host" && question.host.empty()) return Facet::kModel;
  return by == "user" || !question.user.empty() ? Facet::kHolder : Facet::kHost;
}

std::string rows_for(Database& history, const Scope& question, Facet facet) {
  const auto [from, to] = hours_of(question);
  return UsageRows{seconds_of(from),
                   seconds_of(to),
                   facet,
                   question.by == "day" || question.by == "month",
                   question.has_host("host", 1),
                   question.user.empty() ? "" : "?2"}
      .sql(history);
}

}  // namespace

std::pair<Time, Time> hours_of(const Question& question) {
  return {std::chrono::floor<std::chrono::hours>(question.from),
          std::chrono::ceil<std::chrono::hours>(question.to)};
}

void ask_usage(Database& history, const Question& asked, Sheet& sheet) {
  const Scope question(history, asked);
  const std::string& by = question.by;
  if (by == "gpu" && !question.user.empty())
    throw UserError("Energy for each GPU is not kept by user. Leave out the user, or ask by host.");
  if (by == "gpu") return ask_energy(history, question, sheet);
  if (!question.gpu.empty())
    throw UserError(
        "Hours are not kept for each GPU. Leave out the GPU, or ask by gpu for its energy.");
  std::vector<std::string> names{by};
  if (by == "job") names.emplace_back("user");
  names.insert(names.end(),
               {"gpu_hours", "idle_hours", "energy_kwh", "reserved_hours", "reserved_unused_hours",
                "capacity_hours", "used_percent", "reserved_percent"});
  const std::string range = begin_with_range(names, question, sheet);

  // People have no capacity of their own, so they are set against all of it. The others get a row
  // even where nothing was used.
  const bool is_of_people = by == "user" || by == "job";
  const std::string capacity =
      is_of_people ? fmt::format("(SELECT sum(room) FROM ({}))",
                                 rows_for(history, question,
                                          question.host.empty() ? Facet::kModel : Facet::kHost))
                   : "sum(room)";
  history.run(fmt::format(
                  R"(
SELECT name {who}, round(used / 3600.0, 4), round(idle / 3600.0, 4), round(energy / 3.6e6, 4),
  round(reserved / 3600.0, 4), round(unused / 3600.0, 4), round(nullif(room, 0) / 3600.0, 4),
  round(100 * used / room, 1), round(100 * reserved / room, 1) {range}
FROM (SELECT {key} AS name, user, sum(used) AS used, sum(idle) AS idle, sum(energy) AS energy,
        sum(reserved) AS reserved, sum(unused) AS unused, {capacity} AS room
      FROM ({rows}) {only_people} GROUP BY {group} {who})
{only_used} ORDER BY {order} name {who})",
                  fmt::arg("who", by == "job" ? ", user" : ""), fmt::arg("capacity", capacity),
                  fmt::arg("range", range), fmt::arg("key", key_of(by)),
                  fmt::arg("group", by == "day" ? "hour / 86400" : "1"),
                  fmt::arg("rows", rows_for(history, question, facet_for(question))),
                  fmt::arg("only_people", is_of_people ? "WHERE user != ''" : ""),
                  fmt::arg("only_used", by == "job" || (by == "host" && !question.user.empty())
                                            ? "WHERE used > 0 OR name != '' AND reserved > 0"
                                            : ""),
                  fmt::arg("order", by == "day" || by == "month" ? "" : "used DESC,")),
              {question.host, question.user}, into(sheet));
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
  history.run("SELECT " + as_time("time / ?3 * ?3") + means +
                  " FROM counts WHERE time > ?1 - 60 AND time < ?2 GROUP BY time / ?3",
              {seconds_of(question.from), seconds_of(question.to), step}, into(sheet));
  return step;
}

}  // namespace gpusonde::store
