#include "server/notify/host_watches.hpp"

#include <algorithm>

namespace gpusonde::notify {
namespace {

Alert unchecked_alert(const std::string& host, const ProbeSettings& settings, Time since) {
  Alert alert;
  alert.source = AlertSource::kServer;
  alert.host = host;
  alert.labels = settings.labels;
  alert.watch = kUncheckedWatch;
  alert.subject = Subject::host();
  alert.level = Level::kWarning;
  alert.since = since;
  return alert;
}

// What a host that cannot be judged would raise.
Alert alert_on(const Result& result, const ProbeSettings& settings) {
  Alert alert = unchecked_alert(result.host, settings, result.time);
  if (!result.is_unreachable()) {
    alert.message = "Its GPUs cannot be judged in full: " + trouble_in(result);
    alert.action = "Run 'gpusonde doctor " + result.host + "' for the cause and the fix.";
    return alert;
  }
  alert.watch = kUnreachableWatch;
  alert.level = Level::kCritical;
  alert.message = result.failure()->message();
  alert.action = "Check the host and the network.";
  if (result.failure()->reason == Reason::kJumpFailed && !result.via.empty()) {
    alert.host = result.via;
    alert.subject = {SubjectKind::kFleet, kJumpHost};
    alert.action = "Check the jump host.";
    alert.labels = {};
  }
  return alert;
}

// Whether what is wrong now keeps the old alert's fault from being looked at.
bool hides(const Alert& present, const Alert& old, const ProbeSettings& settings) {
  if (present.watch != kUnreachableWatch) return false;
  if (old.watch == kUncheckedWatch) return settings.unchecked.is_enabled;
  return settings.unreachable.is_enabled && present.subject.kind == SubjectKind::kFleet &&
         old.subject.kind != SubjectKind::kFleet;
}

}  // namespace

std::vector<Alert> HostWatches::after_run(const Result& result, const ProbeSettings& settings,
                                          const std::vector<Alert>& before, Deadline now) {
  std::vector<Alert> alerts;
  if (trouble_in(result).empty()) {
    troubled_since_.erase(result.host);
    return alerts;
  }
  Alert alert = alert_on(result, settings);
  const bool is_unreachable = alert.watch == kUnreachableWatch;
  Trouble& trouble = troubled_since_.try_emplace(result.host, Trouble{now, {}}).first->second;
  trouble.unreachable =
      is_unreachable ? std::optional(trouble.unreachable.value_or(now)) : std::nullopt;
  const Seconds lasted = now - trouble.unreachable.value_or(trouble.any);
  const HostWatch& watch = is_unreachable ? settings.unreachable : settings.unchecked;
  bool stands = false;
  for (const Alert& old : before) {
    if (hides(alert, old, settings)) alerts.emplace_back(old).stale = true;
    if (old.key() != alert.key()) continue;
    stands = true;
    alert.since = old.since;
  }
  // A critical alert is most often the cause of the trouble, and brings someone to the host anyway.
  const bool is_due = lasted >= watch.after && result.status != Level::kCritical;
  if (watch.is_enabled && (stands || is_due)) alerts.push_back(std::move(alert));
  return alerts;
}

std::vector<Alert> HostWatches::while_unpolled(const std::string& host,
                                               const ProbeSettings& settings,
                                               std::vector<Alert> before, Deadline now) {
  const Trouble& trouble = troubled_since_.try_emplace(host, Trouble{now, {}}).first->second;
  if (!before.empty() || !settings.unchecked.is_enabled ||
      now - trouble.any < settings.unchecked.after)
    return before;
  Alert alert = unchecked_alert(host, settings, wall_time());
  alert.message = "The server has not polled it in time";
  alert.action = "Look at the server's log and load.";
  return {alert};
}

void HostWatches::keep_only(const std::set<std::string>& hosts) {
  std::erase_if(troubled_since_, [&](const auto& entry) { return !hosts.contains(entry.first); });
}

}  // namespace gpusonde::notify
