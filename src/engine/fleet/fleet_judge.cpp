#include "engine/fleet/fleet_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "engine/watch/judge.hpp"
#include "model/fleet_watches.hpp"

namespace gpusonde::fleet {
namespace {

constexpr const char* kCollector = "fleet";
// A failed host's last readings stay for a while, so that the rest of its job can still be
// compared.
constexpr std::chrono::minutes kLifeOfReadings{10};

Alert breach_of(const Watch& watch, Subject subject, Level level, const std::string& message) {
  Alert alert;
  alert.watch = watch.name;
  alert.subject = std::move(subject);
  alert.level = level;
  alert.message = printable(message, limits::kMessageBytes);
  alert.action = watch.action;
  return alert;
}

Alert breach_of(const Watch& watch, const Straggler& straggler) {
  const Device& card = *straggler.card;
  const std::string index = card.index ? format_number(*card.index) : "?";
  Alert alert = breach_of(watch, card.subject, straggler.level,
                          fmt::format("GPU {} ({}) {}", index, card.id(), straggler.words));
  alert.value = straggler.value;
  if (auto users = card.accounts(); !users.empty()) alert.affects[kUsersFact] = std::move(users);
  return alert;
}

// Counts the runs of one watch on one host.
class RunCounter {
 public:
  RunCounter(const Watch& watch, const std::vector<Device>& devices, const Result& result,
             const std::vector<Alert>& standing)
      : watch_(watch), devices_(devices), result_(result), standing_(standing) {}

  // Takes the counts from `before`, and puts those that are not at rest into `after`. Unless
  // `has_compared`, the standing alerts are held.
  void count(std::vector<Alert> breaches, bool has_compared,
             const std::map<AlertName, Hysteresis>& before,
             std::map<AlertName, Hysteresis>& after) {
    for (const Alert& old : standing_) {
      const auto is_it = [&](const Alert& one) { return one.subject.id == old.subject.id; };
      if (old.watch == watch_.name && std::ranges::none_of(breaches, is_it))
        breaches.emplace_back(old).level =
            has_compared ? level_without_breach(old.subject) : Level::kUnknown;
    }
    for (Alert& seen : breaches) {
      seen.collector = kCollector;
      if (!is_watched(seen)) continue;
      const AlertName name = seen.name();
      const auto known = before.find(name);
      Hysteresis counts = known == before.end() ? Hysteresis() : known->second;
      settle(std::move(seen), counts);
      if (!counts.at_rest()) after[name] = counts;
    }
  }

  std::vector<Alert> alerts;
  std::vector<Pending> pending;

 private:
  const Device* device_of(const Subject& subject) const {
    const auto found = std::ranges::find(devices_, subject.id, &Device::id);
    return found == devices_.end() ? nullptr : &*found;
  }

  const Rule& rule_of(const Subject& subject) const {
    const Device* card = device_of(subject);
    return rule_for(watch_, subject.id, card == nullptr ? "" : card->model);
  }

  // Not so for a card that the host is known to have no more.
  bool is_watched(const Alert& seen) const {
    return rule_of(seen.subject).enabled &&
           (!seen.subject.is_device() || device_of(seen.subject) != nullptr ||
            seen.level == Level::kUnknown);
  }

  // A card without load straggles no longer. If its alert stood, it would get no job to clear it.
  Level level_without_breach(const Subject& subject) const {
    const Device* card = device_of(subject);
    const bool is_hidden =
        card != nullptr && (card->presence == Presence::kUnseen || hides_its_clock(*card));
    return is_hidden ? Level::kUnknown : Level::kOk;
  }

  void settle(Alert seen, Hysteresis& counts) {
    const Rule& rule = rule_of(seen.subject);
    const auto old = std::ranges::find_if(standing_, [&](const Alert& one) {
      return one.watch == seen.watch && one.subject.id == seen.subject.id;
    });
    const Level stood = old == standing_.end() ? Level::kOk : old->level;
    counts.warning.raised = stood >= Level::kWarning;
    counts.critical.raised = stood == Level::kCritical;
    seen.stale = seen.level == Level::kUnknown;
    if (!seen.stale) counts.feed(seen.level, rule.runs, rule.clear_runs);
    if (!seen.stale && seen.level > counts.level()) {
      pending.push_back({kCollector, seen.watch, seen.subject, seen.level, seen.value,
                         counts.streak_for(seen.level).breaching, rule.runs, seen.message});
    }
    if (counts.level() == Level::kOk) return;
    seen.level = counts.level();
    seen.since = seen.level == stood ? old->since : result_.time;
    alerts.push_back(std::move(seen));
  }

  const Watch& watch_;
  const std::vector<Device>& devices_;
  const Result& result_;
  const std::vector<Alert>& standing_;
};

// A card's own alert tells the cause better, and the stragglers of one host mostly share theirs.
void add_folded(Alert alert, Result& result) {
  alert.host = result.host;
  alert.labels = result.labels;
  alert.caused_by.reset();
  for (const Alert& other : result.alerts) {
    const bool is_kin = other.subject.id == alert.subject.id || other.watch == alert.watch;
    if (!alert.caused_by && alert.subject.is_device() && is_kin && other.stale == alert.stale &&
        other.level >= alert.level)
      alert.caused_by = other.caused_by.value_or(other.name());
  }
  const auto milder = std::ranges::find_if(result.alerts, [&](const Alert& other) {
    return std::pair(!other.stale, other.level) < std::pair(!alert.stale, alert.level);
  });
  result.alerts.insert(milder, std::move(alert));
}

std::string group_label_of(const Result& result, const ProbeSettings& settings) {
  const auto label = result.labels.find(settings.group_label);
  return label == result.labels.end() ? "" : label->first + "=" + label->second;
}

}  // namespace

void FleetJudge::note(const Result& result, const ProbeSettings& settings, Deadline now) {
  note(result, devices_of(result), settings, now);
}

void FleetJudge::note(const Result& result, const std::vector<Device>& devices,
                      const ProbeSettings& settings, Deadline now) {
  const std::string label = group_label_of(result, settings);
  const bool is_new = counts_.try_emplace(result.host).second;
  if (!has_read_cards(result)) {
    if (is_new) drift_.await(result.host, label, devices);
    const auto unread_for = now - unread_since_.try_emplace(result.host, now).first->second;
    if (unread_for > kLifeOfReadings) stragglers_.note(result.host, {});
    return;
  }
  unread_since_.erase(result.host);
  stragglers_.note(result.host, devices);
  drift_.note(result.host, label, devices, now);
}

std::vector<Device> FleetJudge::judge(Result& result, const ProbeSettings& settings,
                                      const std::vector<Alert>& standing, Deadline now) {
  std::vector<Device> devices = devices_of(result);
  const size_t own_findings = result.alerts.size() + result.pending.size();
  note(result, devices, settings, now);
  Counts& counts = counts_[result.host];
  const Counts before = std::exchange(counts, {});
  for (const Watch& watch : *settings.fleet_watches) {
    std::vector<Alert> breaches;
    bool has_compared = !unread_since_.contains(result.host);
    if (has_compared && watch.name == kStragglerWatch) {
      for (const Straggler& one : stragglers_.find(devices, watch))
        breaches.push_back(breach_of(watch, one));
    } else if (has_compared) {
      const bool is_raised = std::ranges::count(standing, watch.name, &Alert::watch) > 0;
      if (const std::string words = drift_.find(result.host, is_raised, now); !words.empty())
        breaches.push_back(breach_of(watch, Subject::host(), Level::kWarning, words));
      has_compared =
          !is_raised || !drift_.lacks_peers(result.host, group_label_of(result, settings), devices);
    }
    RunCounter counter(watch, devices, result, standing);
    counter.count(std::move(breaches), has_compared, before, counts);
    for (Alert& alert : counter.alerts) add_folded(std::move(alert), result);
    result.pending.insert(result.pending.end(), counter.pending.begin(), counter.pending.end());
    if (!counter.alerts.empty()) settle_status(result);
  }
  if (result.alerts.size() + result.pending.size() != own_findings) return devices_of(result);
  return devices;
}

void FleetJudge::keep_only(const std::set<std::string>& hosts) {
  std::erase_if(counts_, [&](const auto& entry) {
    if (hosts.contains(entry.first)) return false;
    unread_since_.erase(entry.first);
    stragglers_.note(entry.first, {});
    drift_.note(entry.first, "", {}, {});
    return true;
  });
}

}  // namespace gpusonde::fleet
