#include "output/views/problems.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/statements.hpp"

namespace gpusonde::views {
namespace {

// Fewer alerts of one kind than this keep their own words, and so do those of one host.
constexpr size_t kFewestAlike = 3;

struct Entry {
  Statement statement;
  std::string heading;  // For a failure, which is folded by its kind and not by its words.
  std::vector<std::string> hosts;
  bool words_differ = false;
  size_t alerts = 0;  // If it stands for like alerts.
};

std::string heading_of(const Result& result, const Statement& statement) {
  const Problem* failure = statement.problem;
  if (failure == nullptr || failure->outcome == Outcome::kOk) return {};
  const bool is_unreachable = failure->outcome == Outcome::kUnreachable;
  const std::string behind = is_unreachable && !result.via.empty() ? " behind " + result.via : "";
  return fmt::format("{}{} ({})", name_of(failure->outcome), behind, statement.topic);
}

// An alert on a host has no row in the table, so its words are all that tells of it.
std::string kind_of_alert(const Statement& statement) {
  if (!statement.subject || statement.subject->kind == SubjectKind::kHost ||
      statement.action.empty())
    return {};
  return joined({statement.tag, statement.topic, statement.action}, "\n");
}

// Gives one entry for the alerts of a watch that have one level and need the same action.
void join_like_alerts(std::vector<Entry>& entries) {
  std::map<std::string, std::vector<Entry*>> by_kind;
  for (Entry& entry : entries) by_kind[kind_of_alert(entry.statement)].push_back(&entry);
  for (const auto& [kind, alike] : by_kind) {
    if (kind.empty() || alike.size() < kFewestAlike) continue;
    std::vector<std::string> hosts;
    std::set<std::string_view> seen;
    size_t alerts = 0;
    for (const Entry* entry : alike) {
      alerts += entry->hosts.size();
      for (const std::string& host : entry->hosts) {
        if (seen.insert(host).second) hosts.push_back(host);
      }
    }
    if (hosts.size() == 1) continue;
    for (Entry* entry : alike) entry->hosts.clear();
    alike.front()->hosts = std::move(hosts);
    alike.front()->alerts = alerts;
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.hosts.empty(); });
}

std::vector<Entry> entries_of(const Results& results) {
  std::vector<Entry> entries;
  std::map<std::string, size_t> positions;
  for (const Result* result : results) {
    for (Statement& statement : statements_of(*result)) {
      if (statement.is_moot) continue;
      std::string heading = heading_of(*result, statement);
      const auto [known, is_new] =
          positions.try_emplace(heading.empty() ? statement.line() : heading, entries.size());
      if (is_new) entries.push_back({statement, std::move(heading), {}});
      Entry& entry = entries[known->second];
      if (!entry.hosts.empty() && entry.hosts.back() == result->host) continue;
      entry.hosts.push_back(result->host);
      entry.words_differ = entry.words_differ || entry.statement.text != statement.text;
    }
  }
  join_like_alerts(entries);
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return a.statement.level > b.statement.level;
  });
  return entries;
}

// Spaces let a long list be wrapped.
std::string host_names(const std::vector<std::string>& hosts, size_t width) {
  const std::string folded = fold_hosts(hosts);
  return folded.size() < width / 2 ? folded : joined(split(folded, ","), ", ");
}

}  // namespace

std::string problems_text(const Results& results, const Style& style) {
  std::string text;
  for (const Entry& entry : entries_of(results)) {
    const Statement& statement = entry.statement;
    const std::string hosts = host_names(entry.hosts, style.width);
    const std::string head = style.paint(statement.level, statement.tag) + " " + hosts;
    if (entry.heading.empty()) {
      Statement shown = statement;
      if (entry.alerts > 0) {
        shown.topic += fmt::format(", {} times", entry.alerts);
        shown.text.insert(0, "For " + entry.hosts.front() + ": ");
      }
      const std::string words = shown.line().substr(statement.tag.size());
      text += wrapped(head + with_short_uuids(words), style.width, 2) + "\n";
      continue;
    }
    const std::string example = entry.words_differ ? "For " + entry.hosts.front() + ": " : "";
    text += wrapped(head + " " + entry.heading + ": " + example + statement.text, style.width, 2) +
            "\n";
  }
  return text;
}

std::string out_of_service_line(const Results& results) {
  std::vector<std::string> hosts;
  for (const Result* result : results) {
    if (!result->out_of_service.empty()) hosts.push_back(result->host);
  }
  if (hosts.empty()) return {};
  return "Out of service: " + shortened(fold_hosts(hosts), 200) +
         ". 'gpusonde node list' tells why.\n";
}

std::string moot_line(const Results& results, const Style& style) {
  std::map<std::string, std::vector<std::string>> hosts;
  for (const Result* result : results) {
    for (const Collection& collection : result->collections) {
      if (collection.has_reason(Reason::kNotApplicable))
        hosts[collection.manifest->noun].push_back(result->host);
    }
  }
  std::vector<std::string> sentences;
  sentences.reserve(hosts.size());
  for (const auto& [noun, names] : hosts) {
    sentences.push_back(fmt::format("{} {} no {}.", shortened(fold_hosts(names), 60),
                                    names.size() == 1 ? "has" : "have", noun));
  }
  return sentences.empty() ? "" : wrapped(joined(sentences, " "), style.width, 2) + "\n";
}

std::string intrusions_text(const Results& results) {
  std::set<std::string> lines;
  for (const Result* result : results) {
    for (const Device& card : devices_of(*result)) {
      for (const Booking& booking : card.bookings) {
        for (const std::string& user : booking.intruders)
          lines.insert(fmt::format("{}: {} is on a card that {} has reserved.\n", result->host,
                                   user, booking.user));
      }
    }
  }
  return joined({lines.begin(), lines.end()}, "");
}

std::string reserved_line(const Results& results) {
  DeviceCounts counts{};
  for (const Result* result : results) count_devices(devices_of(*result), counts);
  const size_t reserved = counts.at(static_cast<size_t>(DeviceState::kReserved));
  return reserved == 0
             ? ""
             : "Reserved: " + counted(reserved, "GPU") + ". See 'gpusonde reservations'.\n";
}

std::string summary_line(const Results& results) {
  DeviceCounts counts{};
  for (const Result* result : results) count_devices(devices_of(*result), counts);
  const auto count_of = [&](DeviceState state) { return counts.at(static_cast<size_t>(state)); };
  std::string line = fmt::format("{}, {}: {} free, {} busy", counted(results.size(), "host"),
                                 counted(std::reduce(counts.begin(), counts.end()), "GPU"),
                                 count_of(DeviceState::kFree), count_of(DeviceState::kBusy));
  for (const DeviceState state :
       {DeviceState::kIdle, DeviceState::kReserved, DeviceState::kSick, DeviceState::kUnknown}) {
    if (count_of(state) > 0) line += fmt::format(", {} {}", count_of(state), name_of(state));
  }
  const auto unchecked = std::count_if(results.begin(), results.end(),
                                       [](const Result* one) { return one->failure() != nullptr; });
  return unchecked == 0 ? line
                        : line + "; " + counted(static_cast<size_t>(unchecked), "host") + " failed";
}

std::string unchecked_line(const Results& results) {
  std::vector<std::string> hosts;
  for (const Result* result : results) {
    const auto has_failed = [](const Collection& one) {
      return one.failure ? one.outcome() != Outcome::kSkipped : !one.problems.empty();
    };
    if (std::any_of(result->collections.begin(), result->collections.end(), has_failed))
      hosts.push_back(result->host);
  }
  if (hosts.empty()) return {};
  return "Not checked: " + shortened(fold_hosts(hosts), 200) + ". 'gpusonde status' tells why.\n";
}

}  // namespace gpusonde::views
