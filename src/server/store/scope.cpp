#include "server/store/scope.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "model/device.hpp"
#include "server/store/query_parts.hpp"

namespace gpusonde::store {
namespace {

// A host that never had a card has only events or readings. The index gives each name in one step.
std::vector<std::string> hosts_in(Database& history) {
  std::vector<std::string> hosts;
  history.run(
      "WITH RECURSIVE named(host) AS (SELECT min(host) FROM events UNION ALL SELECT (SELECT "
      "min(host) FROM events WHERE host > named.host) FROM named WHERE host IS NOT NULL) "
      "SELECT host FROM named WHERE host IS NOT NULL UNION SELECT host FROM cards UNION SELECT "
      "host FROM series",
      {}, [&](const Row& row) { hosts.push_back(row.text(0)); });
  return hosts;
}

}  // namespace

UserError no_such_card(const std::string& typed) {
  return UserError{"The history has no card " + in_quotes(typed) +
                   ". Give its UUID, 8 or more of the UUID's characters, or its serial number."};
}

std::string has_serial(int parameter) {
  return fmt::format("instr(char(10) || details, char(10) || 'serial=' || ?{} || char(10)) > 0",
                     parameter);
}

Scope::Scope(Database& history, const Question& question) : Question(question) {
  if (!host.empty()) find_hosts(history);
  if (!gpu.empty()) find_card(history);
  if (!job.empty()) find_job(history);
}

void Scope::find_hosts(Database& history) {
  if (history.number("SELECT 1 FROM cards WHERE host = ?", {host})) {
    host = json_text(Json::array({host}));
    return;
  }
  const HostMatcher matcher(host);
  const std::vector<std::string> known = hosts_in(history);
  std::set<std::string> unknown = matcher.names();
  Json found = Json::array();
  for (const std::string& name : known) {
    if (matcher.matches(name)) found.push_back(name);
    unknown.erase(lower_case(name));
  }
  if (is_strict && (found.empty() || !unknown.empty())) {
    const std::string names = unknown.empty() ? host : fold_hosts({unknown.begin(), unknown.end()});
    const std::string nearest = unknown.size() == 1 ? suggestion(names, known) : "";
    throw UserError("The history has no host " + in_quotes(names) + "." +
                    (nearest.empty() && !known.empty()
                         ? " It has " + shortened(fold_hosts(known), 200) + "."
                         : nearest));
  }
  host = json_text(found);
}

void Scope::find_card(Database& history) {
  is_whole_uuid = history.number("SELECT 1 FROM cards WHERE uuid = ?", {gpu}).has_value();
  if (is_whole_uuid) return;
  std::vector<std::string> uuids;
  history.run("SELECT DISTINCT uuid FROM cards WHERE " + has_serial(1), {gpu},
              [&](const Row& row) { uuids.push_back(row.text(0)); });
  if (uuids.size() > 1)
    throw UserError("Several cards have that serial number. Name one of " +
                    shortened(joined(uuids, ", "), 300) + ".");
  if (uuids.size() == 1) {
    gpu = uuids.front();
    is_whole_uuid = true;
    return;
  }
  const auto has_it = [&](const std::string& table, const char* column) {
    return history
        .number("SELECT 1 FROM " + table + " WHERE " + is_named(column, 1) + " LIMIT 1", {gpu})
        .has_value();
  };
  if (is_strict && !has_it("cards", "uuid") && !has_it("series", "instance") &&
      !has_it("events", "instance"))
    throw no_such_card(gpu);
}

void Scope::find_job(Database& history) {
  if (!history.number("SELECT 1 FROM jobs WHERE job = ? LIMIT 1", {job})) {
    std::vector<std::string> found;
    // Slurm's ids are digits, and sort before those of containers and pods.
    history.run("SELECT DISTINCT job FROM jobs WHERE job > 'a'", {}, [&](const Row& row) {
      if (std::string stored = row.text(0); names_job(job, stored))
        found.push_back(std::move(stored));
    });
    if (found.empty() && is_strict)
      throw UserError("The history has no job " + in_quotes(job) +
                      ". 'gpusonde history --jobs' lists them.");
    if (found.size() > 1)
      throw UserError("Several jobs have that name. Name one of " +
                      shortened(joined(found, ", "), 300) + ".");
    if (!found.empty()) job = found.front();
  }
  if (has_own_from) return;
  history.run("SELECT min(first), max(last) FROM jobs WHERE job = ? GROUP BY job", {job},
              [&](const Row& row) {
                from = Time(std::chrono::seconds(row.integer(0)));
                to = std::min(to, Time(std::chrono::seconds(row.integer(1) + 1)));
              });
}

// Written out for each case, so that an index on the host is used.
std::string Scope::has_host(const char* column, int parameter) const {
  return host.empty() ? fmt::format("?{} = ''", parameter)
                      : fmt::format("{} IN (SELECT value FROM json_each(?{}))", column, parameter);
}

std::string Scope::has_job(const char* host_column, int parameter, int64_t length) const {
  if (job.empty()) return fmt::format("?{} = ''", parameter);
  return fmt::format(
      "EXISTS (SELECT 1 FROM jobs WHERE job = ?{} AND jobs.host = {} AND time + {} > first AND "
      "time <= last)",
      parameter, host_column, length);
}

}  // namespace gpusonde::store
