#include "notify/alert_book.hpp"

#include <algorithm>

#include "notify/alert_json.hpp"
#include "notify/stored.hpp"
#include "watch/judge.hpp"

namespace gpusonde::notify {
namespace {

constexpr const char* kAlertsKind = "alerts";

const HeldAlert* find(const std::vector<HeldAlert>& alerts, const HeldAlert& like) {
  const auto found = std::find_if(alerts.begin(), alerts.end(), [&](const HeldAlert& one) {
    return one.watch == like.watch && one.instance == like.instance && one.host == like.host;
  });
  return found == alerts.end() ? nullptr : &*found;
}

// What a host that cannot be judged would raise.
HeldAlert host_alert(const Result& result) {
  const std::optional<Failure>& failure = result.collections.front().failure;
  HeldAlert alert{result.host,
                  kUncheckedWatch,
                  std::string(kHostInstance),
                  Level::kWarning,
                  result.time,
                  false,
                  false,
                  "",
                  "Run 'gpusonde doctor " + result.host + "' for the cause and the fix.",
                  result.labels};
  if (!failure || failure->outcome != Outcome::kUnreachable) {
    alert.message = "Its GPUs cannot be judged in full: " + trouble_in(result);
    return alert;
  }
  alert.watch = kUnreachableWatch;
  alert.level = Level::kCritical;
  alert.message = failure->message;
  alert.action = "Check the host and the network.";
  if (failure->reason == "jump-failed" && !result.via.empty()) {
    alert.host = result.via;
    alert.instance = kJumpHost;
    alert.action = "Check the jump host.";
    alert.labels = {};
  }
  return alert;
}

bool is_of_host_watch(const HeldAlert& alert) {
  return alert.watch == kUnreachableWatch || alert.watch == kUncheckedWatch;
}

bool is_watched(const HeldAlert& alert, const ProbeSettings& settings, const Result& result) {
  if (result.left_out.contains(alert.instance)) return false;
  if (is_of_host_watch(alert))
    return (alert.watch == kUnreachableWatch ? settings.unreachable : settings.unchecked)
        .is_enabled;
  for (const CollectorPlan& plan : *settings.collectors) {
    for (const Watch& watch : plan.watches) {
      if (watch.name == alert.watch && is_enabled(watch)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<HeldAlert> merged(const std::vector<const HeldAlert*>& alerts) {
  std::vector<HeldAlert> all;
  std::map<std::string, std::pair<size_t, size_t>>
      behind;  // By jump host: its position, and a count.
  for (const HeldAlert* alert : alerts) {
    const bool is_shared = alert->instance == kJumpHost && alert->watch == kUnreachableWatch;
    if (!is_shared || ++behind.try_emplace(alert->host, all.size(), 0).first->second.second == 1)
      all.push_back(*alert);
  }
  for (const auto& [name, entry] : behind)
    all[entry.first].message.insert(0, "It cuts off " + counted(entry.second, "host") + ". ");
  return all;
}

AlertBook::AlertBook(store::StateStore& state) {
  read_each(state, kAlertsKind, [&](const std::string& host, const Json& stored) {
    std::vector<HeldAlert> alerts;
    for (const Json& one : stored) {
      HeldAlert& alert = alerts.emplace_back(alert_from(one));
      alert.is_stale = true;
      if (alert.instance == kJumpHost) jump_failed_since_[alert.host] = alert.since;
    }
    replace(host, std::move(alerts), nullptr);
  });
}

void AlertBook::add_host_alert(const Result& result, const ProbeSettings& settings, Deadline now,
                               std::vector<HeldAlert>& alerts) {
  const std::vector<HeldAlert>& before = of(result.host);
  if (trouble_in(result).empty()) return static_cast<void>(troubled_since_.erase(result.host));

  HeldAlert alert = host_alert(result);
  Trouble& trouble = troubled_since_.try_emplace(result.host, Trouble{now, {}}).first->second;
  trouble.unreachable = alert.watch == kUnreachableWatch
                            ? std::optional(trouble.unreachable.value_or(now))
                            : std::nullopt;
  const Seconds lasted = now - trouble.unreachable.value_or(trouble.any);
  const HostWatch& watch =
      alert.watch == kUnreachableWatch ? settings.unreachable : settings.unchecked;
  // An alert that cannot be looked at again stays as it was.
  for (const HeldAlert& old : before) {
    const bool is_hidden = (old.watch == kUncheckedWatch && alert.watch == kUnreachableWatch &&
                            settings.unchecked.is_enabled) ||
                           (old.watch == kUnreachableWatch && old.instance != kJumpHost &&
                            alert.instance == kJumpHost && watch.is_enabled);
    if (is_hidden) alerts.emplace_back(old).is_stale = true;
  }
  const HeldAlert* same = find(before, alert);
  // A critical alert is most often the cause of the trouble, and brings someone to the host anyway.
  if (!watch.is_enabled ||
      (same == nullptr && (lasted < watch.after || result.status == Level::kCritical)))
    return;
  if (same != nullptr) alert.since = same->since;
  if (alert.instance == kJumpHost)
    alert.since = jump_failed_since_.try_emplace(alert.host, alert.since).first->second;
  alerts.push_back(std::move(alert));
}

void AlertBook::update(const Result& result, const ProbeSettings& settings, Deadline now,
                       std::vector<store::StateStore::Change>& changes) {
  std::vector<HeldAlert> alerts;
  for (const Alert& alert : result.alerts) {
    HeldAlert held = held_from(result, alert);
    // A stale alert has lost the facts in its message, and may fold otherwise.
    if (const HeldAlert* before = alert.stale ? find(of(result.host), held) : nullptr) {
      held.message = before->message;
      held.is_folded = before->is_folded;
    }
    alerts.push_back(std::move(held));
  }
  add_host_alert(result, settings, now, alerts);
  const auto is_still_watched = [&](const HeldAlert& old) {
    return is_watched(old, settings, result);
  };
  if (!replace(result.host, std::move(alerts), is_still_watched)) return;
  Json stored = Json::array();
  for (const HeldAlert& alert : of(result.host)) stored.push_back(to_json(alert));
  changes.push_back(stored.empty() ? store::StateStore::Change{kAlertsKind, result.host, nullptr}
                                   : stored_as(kAlertsKind, result.host, stored));
}

bool AlertBook::replace(const std::string& host, std::vector<HeldAlert> alerts,
                        const std::function<bool(const HeldAlert&)>& is_still_watched) {
  auto old_entry = by_host_.extract(host);
  const std::vector<HeldAlert> before =
      old_entry ? std::move(old_entry.mapped()) : std::vector<HeldAlert>();
  bool has_changed = false;
  for (const HeldAlert& alert : alerts) {
    const HeldAlert* old = find(before, alert);
    if (old != nullptr && old->level == alert.level && old->is_folded == alert.is_folded) continue;
    has_changed = true;
    if (old != nullptr || ++holders_[alert.key()] == 1) on_turn(alert, Turn::kRaised);
  }
  for (const HeldAlert& old : before) {
    if (find(alerts, old) != nullptr) continue;
    has_changed = true;
    if (--holders_[old.key()] > 0) continue;
    holders_.erase(old.key());
    if (old.instance == kJumpHost) jump_failed_since_.erase(old.host);
    on_turn(old, is_still_watched && is_still_watched(old) ? Turn::kResolved : Turn::kUnwatched);
  }
  if (!alerts.empty()) by_host_[host] = std::move(alerts);
  return has_changed;
}

void AlertBook::keep_only(const std::set<std::string>& hosts,
                          std::vector<store::StateStore::Change>& changes) {
  std::vector<std::string> others;
  for (const auto& [host, alerts] : by_host_) {
    if (!hosts.contains(host)) others.push_back(host);
  }
  for (const std::string& host : others) {
    replace(host, {}, nullptr);
    changes.push_back({kAlertsKind, host, nullptr});
  }
  std::erase_if(troubled_since_, [&](const auto& entry) { return !hosts.contains(entry.first); });
}

const std::vector<HeldAlert>& AlertBook::of(const std::string& host) const {
  static const std::vector<HeldAlert> none;
  const auto found = by_host_.find(host);
  return found == by_host_.end() ? none : found->second;
}

std::vector<HeldAlert> AlertBook::all() const {
  std::vector<const HeldAlert*> alerts;
  for (const auto& [host, own] : by_host_) {
    for (const HeldAlert& alert : own) alerts.push_back(&alert);
  }
  return merged(alerts);
}

}  // namespace gpusonde::notify
