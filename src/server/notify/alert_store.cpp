#include "server/notify/alert_store.hpp"

#include <algorithm>

#include "server/notify/alert_json.hpp"
#include "server/notify/stored.hpp"

namespace gpusonde::notify {
namespace {

constexpr const char* kAlertsKind = "alerts";
constexpr std::array kSources{AlertSource::kProbe, AlertSource::kServer, AlertSource::kNodes,
                              AlertSource::kReservations};

const Alert* find(const std::vector<Alert>& alerts, const Alert& like) {
  const auto found = std::find_if(alerts.begin(), alerts.end(), [&](const Alert& one) {
    return one.watch == like.watch && one.subject.id == like.subject.id && one.host == like.host;
  });
  return found == alerts.end() ? nullptr : &*found;
}

bool is_watched(const Alert& alert, const ProbeSettings& settings, const Result& result) {
  if (result.left_out.contains(alert.subject.id) || result.left_out.contains(alert.subject.parent))
    return false;
  if (alert.source == AlertSource::kServer)
    return (alert.watch == kUnreachableWatch ? settings.unreachable : settings.unchecked)
        .is_enabled;
  const auto is_its = [&](const Watch& one) { return one.name == alert.watch && is_enabled(one); };
  for (const CollectorPlan& plan : *settings.collectors) {
    if (std::ranges::any_of(plan.watches, is_its)) return true;
  }
  return std::ranges::any_of(*settings.fleet_watches, is_its);
}

// A lost card has no processes any more, and its users most need to hear of it.
void add_last_users(const Result& result, Alert& alert) {
  if (alert.affects.contains(kUsersFact)) return;
  for (const KnownDevice& device : result.unlisted) {
    if (device.subject.id != alert.subject.id) continue;
    if (auto users = device.accounts(); !users.empty())
      alert.affects[kUsersFact] = std::move(users);
  }
}

bool is_never_watched(const Alert& /*alert*/) {
  return false;
}

}  // namespace

std::vector<Alert> merged(const std::vector<const Alert*>& alerts) {
  std::vector<Alert> all;
  std::map<std::string, std::pair<size_t, size_t>> behind;  // By jump host: a position and a count.
  for (const Alert* alert : alerts) {
    const bool is_shared =
        alert->subject.kind == SubjectKind::kFleet && alert->subject.id == kJumpHost;
    if (!is_shared || ++behind.try_emplace(alert->host, all.size(), 0).first->second.second == 1)
      all.push_back(*alert);
  }
  for (const auto& [name, entry] : behind)
    all[entry.first].message.insert(0, "It cuts off " + counted(entry.second, "host") + ". ");
  return all;
}

AlertStore::AlertStore(store::StateStore& state) {
  read_each(state, kAlertsKind, [&](const std::string& host, const Json& stored) {
    std::map<AlertSource, std::vector<Alert>> by_source;
    for (const Json& one : stored) {
      Alert alert = alert_from(one);
      alert.stale = true;
      by_source[alert.source].push_back(std::move(alert));
    }
    for (auto& [source, alerts] : by_source)
      replace(host, source, std::move(alerts), is_never_watched);
  });
}

void AlertStore::update(const Result& result, const ProbeSettings& settings, Deadline now,
                        Changes& changes) {
  std::vector<Alert> alerts = result.alerts;
  for (Alert& alert : alerts) {
    add_last_users(result, alert);
    // A stale alert has lost the facts in its message, and may fold otherwise.
    if (const Alert* before = alert.stale ? find(of(result.host), alert) : nullptr) {
      alert.message = before->message;
      alert.affects = before->affects;
      alert.caused_by = before->caused_by;
    }
  }
  const auto is_still_watched = [&](const Alert& old) { return is_watched(old, settings, result); };
  const bool probe_changed =
      replace(result.host, AlertSource::kProbe, std::move(alerts), is_still_watched);
  const bool server_changed =
      replace(result.host, AlertSource::kServer,
              host_watches_.after_run(result, settings, of(result.host, AlertSource::kServer), now),
              is_still_watched);
  if (probe_changed || server_changed) changes.push_back(stored_alerts_of(result.host));
}

bool AlertStore::note_unpolled(const std::string& host, const ProbeSettings& settings, Deadline now,
                               Changes& changes) {
  const bool has_changed =
      replace(host, AlertSource::kServer,
              host_watches_.while_unpolled(host, settings, of(host, AlertSource::kServer), now),
              is_never_watched);
  if (has_changed) changes.push_back(stored_alerts_of(host));
  return has_changed;
}

bool AlertStore::set(const std::string& host, AlertSource source, std::vector<Alert> alerts,
                     Changes& changes) {
  for (Alert& alert : alerts) {
    if (const Alert* before = find(of(host), alert)) alert.since = before->since;
  }
  const bool has_changed =
      replace(host, source, std::move(alerts), [](const Alert&) { return true; });
  if (has_changed) changes.push_back(stored_alerts_of(host));
  return has_changed;
}

store::StateStore::Change AlertStore::stored_alerts_of(const std::string& host) const {
  if (of(host).empty()) return {kAlertsKind, host, nullptr};
  Json stored = Json::array();
  for (const Alert& alert : of(host)) stored.push_back(to_json(alert));
  return stored_as(kAlertsKind, host, stored);
}

bool AlertStore::replace(const std::string& host, AlertSource source, std::vector<Alert> alerts,
                         const std::function<bool(const Alert&)>& is_still_watched) {
  const std::vector<Alert> before = of(host, source);
  if (before.empty() && alerts.empty()) return false;
  bool has_changed = false;
  for (Alert& alert : alerts) {
    const Alert* old = find(before, alert);
    Sharing& sharing = by_key_.try_emplace(alert.key(), Sharing{0, alert.since}).first->second;
    if (alert.subject.kind == SubjectKind::kFleet) alert.since = sharing.since;
    if (old != nullptr && old->level == alert.level && old->is_folded() == alert.is_folded())
      continue;
    has_changed = true;
    if (old != nullptr || ++sharing.hosts == 1) on_change(alert, AlertChange::kRaised);
  }
  for (const Alert& old : before) {
    if (find(alerts, old) != nullptr) continue;
    has_changed = true;
    if (const auto sharing = by_key_.find(old.key());
        sharing == by_key_.end() || --sharing->second.hosts > 0)
      continue;
    by_key_.erase(old.key());
    on_change(old, is_still_watched(old) ? AlertChange::kResolved : AlertChange::kUnwatched);
  }
  std::vector<Alert>& standing = by_host_[host];
  std::erase_if(standing, [&](const Alert& one) { return one.source == source; });
  standing.insert(source == AlertSource::kProbe ? standing.begin() : standing.end(),
                  std::move_iterator(alerts.begin()), std::move_iterator(alerts.end()));
  if (standing.empty()) by_host_.erase(host);
  return has_changed;
}

void AlertStore::keep_only(const std::set<std::string>& hosts, Changes& changes) {
  std::vector<std::string> others;
  for (const auto& [host, alerts] : by_host_) {
    if (!hosts.contains(host)) others.push_back(host);
  }
  for (const std::string& host : others) {
    for (const AlertSource source : kSources) replace(host, source, {}, is_never_watched);
    changes.push_back(stored_alerts_of(host));
  }
  host_watches_.keep_only(hosts);
}

const std::vector<Alert>& AlertStore::of(const std::string& host) const {
  static const std::vector<Alert> none;
  const auto found = by_host_.find(host);
  return found == by_host_.end() ? none : found->second;
}

std::vector<Alert> AlertStore::of(const std::string& host, AlertSource source) const {
  std::vector<Alert> alerts;
  for (const Alert& alert : of(host)) {
    if (alert.source == source) alerts.push_back(alert);
  }
  return alerts;
}

std::vector<Alert> AlertStore::all() const {
  std::vector<const Alert*> alerts;
  for (const auto& [host, own] : by_host_) {
    for (const Alert& alert : own) alerts.push_back(&alert);
  }
  return merged(alerts);
}

}  // namespace gpusonde::notify
