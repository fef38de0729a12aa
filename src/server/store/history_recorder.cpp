#include "server/store/history_recorder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "output/compat/xid_events.hpp"
#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

// A cell that is absent from some runs of a step counts as the mean of the others.
const std::string& sample_statement() {
  static const std::string sql = [] {
    std::string text =
        "INSERT INTO samples VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO "
        "UPDATE SET n = n + 1";
    for (const Series& series : kSeries) {
      text += fmt::format(
          ", {0} = coalesce({0} + excluded.{0}, {0} * (n + 1) / n, excluded.{0} * (n + 1))",
          series.column);
    }
    return text +
           ", hottest = coalesce(max(hottest, excluded.hottest), hottest, excluded.hottest)"
           ", joules = coalesce(joules + excluded.joules, joules, excluded.joules)";
  }();
  return sql;
}

// What a collector has kept from an earlier run is no sample.
std::optional<int64_t> tenths_of(const Device& device, Role role) {
  for (const Collection& collection : device.result->collections) {
    if (collection.is_kept && collection.manifest->is_of_devices() &&
        collection.manifest->vendor == device.vendor && collection.manifest->index_of(role))
      return std::nullopt;
  }
  const auto* number = std::find_if(kDeviceNumbers.begin(), kDeviceNumbers.end(),
                                    [&](const DeviceNumber& one) { return one.role == role; });
  const auto value = device.*number->member;
  return value ? std::optional<int64_t>(std::llround(*value * 10)) : std::nullopt;
}

void add_sample(Database& history, const Device& device, int64_t card, Seconds weight) {
  const Result& result = *device.result;
  std::array<std::optional<int64_t>, kSeries.size()> tenths;
  for (size_t i = 0; i < kSeries.size(); ++i) tenths.at(i) = tenths_of(device, kSeries.at(i).role);
  // A card draws the power of a kept reading all the same. A partition's is in its card's.
  const bool draws_power = device.subject.parent.empty() && device.power;
  const int64_t time = seconds_of(result.time);
  for (const Tier& tier : kTiers) {
    // Only the hours are asked for energy, and a single sample is its own peak.
    std::optional<int64_t> joules;
    if (tier.step == kTiers.back().step && draws_power)
      joules = std::llround(device.power.value_or(0) * weight.count());
    history.run(sample_statement(),
                {tier.step, time / tier.span, card, time / tier.step * tier.step, tenths[0],
                 tenths[1], tenths[2], tenths[3], tenths[4], tenths[5], tenths[6],
                 tier.step == 1 ? std::nullopt : tenths[2], joules});
  }
}

// By the job and its user.
using CardsByJob = std::map<std::pair<std::string_view, std::string_view>, std::set<int64_t>>;

// One row for all the cards that a job has in the host, which spares a write for each.
void add_jobs(Database& history, const Result& result, const CardsByJob& jobs) {
  for (const auto& [holder, cards] : jobs) {
    history.run(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?5, ?5) ON CONFLICT DO UPDATE SET first = min(first, "
        "?5), last = max(last, ?5)",
        {holder.first, result.host, holder.second, fmt::format("[{}]", fmt::join(cards, ",")),
         seconds_of(result.time)});
  }
}

// "index=3\npci-address=...", with the earlier value where this run has none.
std::string details_of(const Device& device, const std::string& before) {
  std::map<std::string, std::string> details;
  for (const std::string& line : split(before, "\n"))
    details[line.substr(0, line.find('='))] = line;
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) details[name] = name + ("=" + value);
  };
  add("index", device.index ? format_number(*device.index) : "");
  add("card", device.subject.parent);
  add("pci-address", device.address);
  add("serial", device.serial);
  add("vbios", device.firmware);
  add("driver", device.driver);
  std::string text;
  for (const auto& [name, line] : details) text += line + "\n";
  return text;
}

size_t hash_of_names(const Device& device) {
  Hash hash(std::hash<std::optional<double>>()(device.index));
  for (const DeviceName& name : kDeviceNames) hash.add(device.*name.member);
  return hash.value();
}

// A detail that is only now known is no change.
std::string changes_between(const std::string& before, const std::string& after) {
  std::vector<std::string> changes;
  for (const std::string& old : split(before, "\n")) {
    const std::string name = old.substr(0, old.find('=') + 1);
    for (const std::string& line : split(after, "\n")) {
      if (line.starts_with(name) && line != old)
        changes.push_back(old + " is now " + line.substr(name.size()));
    }
  }
  return joined(changes, ", ");
}

}  // namespace

void add_event(Database& history, const Event& event) {
  history.run("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''))",
              {seconds_of(event.time), event.host, event.instance, event.kind, event.name,
               event.level, event.message, event.once});
}

HistoryRecorder::KnownCards& HistoryRecorder::cards_of_host(const std::string& host) {
  const auto [entry, is_new] = cards_.try_emplace(host);
  KnownCards& known = entry->second;
  if (is_new) {
    history_.run("SELECT uuid, id, is_present FROM cards WHERE host = ?", {host},
                 [&](const Row& row) {
                   known[row.text(0)] = {row.integer(1), row.integer(2) != 0};
                 });
  }
  return known;
}

int64_t HistoryRecorder::note_card(const Result& result, const Device& device) {
  const std::string& uuid = device.id();
  KnownCard& known = cards_of_host(result.host)[uuid];
  const size_t names = hash_of_names(device);
  if (known.is_present && known.names_hash == names) return known.id;
  known.names_hash = names;
  std::string before;
  history_.run("SELECT details FROM cards WHERE id = ?", {known.id},
               [&](const Row& row) { before = row.text(0); });
  const std::string details = details_of(device, before);
  if (known.is_present && details == before) return known.id;

  const std::string& model = device.model;
  const auto tell = [&](const char* name, const std::string& message) {
    add_event(history_, {result.time, result.host, uuid, kDeviceEventKind, name, "", message, ""});
  };
  if (!known.is_present) {
    std::string elsewhere;
    history_.run(
        "SELECT host FROM events WHERE instance = ? AND kind = 'inventory' AND name != 'gone' "
        "ORDER BY time DESC, rowid DESC LIMIT 1",
        {uuid}, [&](const Row& row) { elsewhere = row.text(0) == result.host ? "" : row.text(0); });
    const std::string card = model + " (" + joined(split(details, "\n"), ", ") + ")";
    if (elsewhere.empty()) tell(known.id == 0 ? "added" : "returned", card);
    if (!elsewhere.empty()) tell("moved", card + ", earlier in " + elsewhere);
  } else if (const std::string changes = changes_between(before, details); !changes.empty()) {
    tell("changed", changes);
  }
  const auto id = history_.number(
      "INSERT INTO cards VALUES (NULL, ?, ?, ?, ?, 1) ON CONFLICT (uuid, host) DO UPDATE SET "
      "details = excluded.details, is_present = 1 RETURNING id",
      {uuid, result.host, model, details});
  known = {id.value_or(0), true, names};
  return known.id;
}

void HistoryRecorder::note_absences(const Result& result, const std::vector<Device>& listed) {
  const auto is_in_doubt = [](const Collection& one) {
    return one.manifest->lists_devices && (one.has_failed() || one.partial);
  };
  if (std::any_of(result.collections.begin(), result.collections.end(), is_in_doubt)) return;
  for (auto& [uuid, known] : cards_of_host(result.host)) {
    const auto is_it = [&id = uuid](const Device& device) { return device.id() == id; };
    if (!known.is_present || std::any_of(listed.begin(), listed.end(), is_it)) continue;
    known.is_present = false;
    history_.run("UPDATE cards SET is_present = 0 WHERE id = ?", {known.id});
    add_event(history_, {result.time, result.host, uuid, kDeviceEventKind, "gone", "",
                         "The host no longer lists it", ""});
  }
}

void HistoryRecorder::add(const Result& result, std::vector<Device> devices, Seconds weight,
                          Seconds life) {
  for (const Event& event : xid_events_of(result)) add_event(history_, event);
  counts_.take(result, devices, life);
  if (result.failure() != nullptr) return;
  std::erase_if(devices, [](const Device& one) { return one.presence != Presence::kListed; });
  note_absences(result, devices);
  CardsByJob jobs;
  for (const Device& device : devices) {
    const int64_t card = note_card(result, device);
    add_sample(history_, device, card, weight);
    for (const Holder& holder : device.holders) {
      if (!holder.job.empty()) jobs[{holder.job, holder.user}].insert(card);
    }
  }
  add_jobs(history_, result, jobs);
  if (weight > Seconds(0)) add_hours(history_, result, devices, weight);
}

}  // namespace gpusonde::store
