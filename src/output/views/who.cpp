#include "output/views/who.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/json_value.hpp"
#include "output/views/holder_filter.hpp"

namespace gpusonde::views {
namespace {

struct Holdings {
  std::string user;
  size_t gpus = 0;
  size_t idle_gpus = 0;
  size_t reserved_gpus = 0;
  double memory_mib = 0;
  std::optional<double> oldest_seconds;
  std::set<std::string> hosts;
  std::set<std::string> programs;
  std::set<std::string> jobs;
};

void add_card(const Device& card, std::map<std::string, Holdings>& by_user) {
  for (const std::string& user : card.reservers()) {
    Holdings& holdings = by_user[user];
    holdings.user = user;
    holdings.hosts.insert(card.result->host);
    ++holdings.reserved_gpus;
  }
  if (card.presence != Presence::kListed) return;
  std::set<std::string> counted_users;
  for (const Holder& holder : card.holders) {
    Holdings& holdings = by_user[holder.user];
    holdings.user = holder.user;
    holdings.memory_mib += holder.memory_mib;
    holdings.oldest_seconds = std::max(holdings.oldest_seconds, holder.age_seconds);
    holdings.hosts.insert(card.result->host);
    if (!holder.program.empty()) holdings.programs.insert(holder.program);
    if (!holder.job.empty()) holdings.jobs.insert(holder.job);
    if (!counted_users.insert(holder.user).second) continue;
    ++holdings.gpus;
    if (card.is_idle()) ++holdings.idle_gpus;
  }
}

// "job 812", "pod 1a2b3c4d"
std::string job_words(const std::string& job) {
  const size_t colon = job.find(':');
  if (colon == std::string::npos) return "job " + job;
  const bool is_name = job.find('/') != std::string::npos;
  return job.substr(0, is_name ? job.size() : job.find('-')).replace(colon, 1, " ");
}

std::vector<Holdings> holdings_in(const Results& results) {
  std::map<std::string, Holdings> by_user;
  for (const Result* result : results) {
    for (const Device& card : devices_of(*result)) add_card(card, by_user);
  }
  std::vector<Holdings> all;
  all.reserve(by_user.size());
  for (auto& [user, holdings] : by_user) all.push_back(std::move(holdings));
  std::stable_sort(all.begin(), all.end(),
                   [](const Holdings& a, const Holdings& b) { return a.gpus > b.gpus; });
  return all;
}

// An empty name stands for all.
std::vector<Holdings> holdings_of(const Results& results, const std::string& user) {
  std::vector<Holdings> all = holdings_in(results);
  std::erase_if(all,
                [&](const Holdings& one) { return !user.empty() && !may_be_user(one.user, user); });
  return all;
}

}  // namespace

std::string who_table(const Results& results, const Style& style, const std::string& user) {
  const std::vector<Holdings> all = holdings_of(results, user);
  if (all.empty())
    return user.empty() ? "No process holds a GPU.\n" : HolderFilter{user}.holds_nothing_line();
  Grid grid("lrrrrll");
  grid.add({"USER", "GPUS", "IDLE", "MEM GiB", "OLDEST", "HOSTS", "PROGRAMS", "RESERVED"});
  for (const Holdings& one : all) {
    std::vector<std::string> what(one.programs.begin(), one.programs.end());
    for (const std::string& job : one.jobs) what.push_back(job_words(job));
    grid.add({one.user, std::to_string(one.gpus),
              style.paint(one.idle_gpus > 0 ? Level::kWarning : Level::kOk,
                          std::to_string(one.idle_gpus)),
              fmt::format("{:.1f}", one.memory_mib / 1024), age_text(one.oldest_seconds),
              fold_hosts({one.hosts.begin(), one.hosts.end()}), joined(what, ", "),
              one.reserved_gpus == 0 ? "" : counted(one.reserved_gpus, "GPU")});
  }
  grid.drop_empty_last_column();
  grid.fit(style.width, {6, 5, 0});
  std::vector<std::string> lines = grid.lines();
  lines.front() = style.bold(lines.front());
  const bool has_hidden =
      std::any_of(all.begin(), all.end(), [](const Holdings& one) { return one.user == "?"; });
  return joined(lines, "\n") +
         (has_hidden
              ? "\n? stands for processes that are hidden from this account, or have just ended.\n"
              : "\n");
}

std::string who_json(const Results& results, const std::string& user) {
  Json users = Json::array();
  for (const Holdings& one : holdings_of(results, user)) {
    users.push_back({{"user", one.user},
                     {"gpus", one.gpus},
                     {"idle_gpus", one.idle_gpus},
                     {"memory_mib", json_number(one.memory_mib)},
                     {"hosts", one.hosts},
                     {"programs", one.programs},
                     {"jobs", one.jobs}});
    if (one.reserved_gpus > 0) users.back()["reserved_gpus"] = one.reserved_gpus;
    if (one.oldest_seconds) users.back()["oldest_seconds"] = json_number(*one.oldest_seconds);
  }
  return json_text(users) + "\n";
}

}  // namespace gpusonde::views
