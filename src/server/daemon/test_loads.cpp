#include "server/daemon/test_loads.hpp"

#include <algorithm>

#include "base/event_loop.hpp"
#include "engine/watch/judge.hpp"

namespace gpusonde::daemon {

void TestLoads::note(const std::string& host, Seconds time) {
  until_[host] = std::max(until_[host], deadline_in(time));
}

void TestLoads::note_announced(const std::string& host, Seconds time) {
  note(host, time);
  announced_until_[host] = deadline_in(time);
}

void TestLoads::withhold(Result& result) const {
  const auto until = announced_until_.find(result.host);
  if (until == announced_until_.end() || now() > until->second || !result.out_of_service.empty())
    return;
  result.out_of_service = "testing";
  result.is_only_tested = true;
}

void TestLoads::hold_back(Result& result, const std::vector<Alert>& standing) {
  const auto until = until_.find(result.host);
  if (until == until_.end()) return;
  constexpr Seconds kCoolingTime{120};
  const bool has_ended = now() > until->second;
  if (now() - until->second > kCoolingTime) return static_cast<void>(until_.erase(until));
  std::vector<AlertName> held;
  for (const Alert& alert : result.alerts) {
    const Watch* watch = watch_of(result, alert);
    const Collection* source = result.find(alert.collector);
    const bool is_of_load = (watch != nullptr && watch->follows_load) ||
                            (source != nullptr && source->has_reason(Reason::kHung));
    const bool stands = std::ranges::any_of(standing, [&](const Alert& one) {
      return one.key() == alert.key() && one.level >= alert.level;
    });
    if (!is_of_load || stands || (has_ended && alert.level == Level::kCritical)) continue;
    held.push_back(alert.name());
    result.pending.push_back({alert.collector, alert.watch, alert.subject, alert.level, alert.value,
                              0, 1, alert.message});
  }
  if (held.empty()) return;
  std::vector<Alert> kept;
  for (Alert& alert : result.alerts) {
    if (alert.caused_by && std::ranges::count(held, *alert.caused_by) > 0) alert.caused_by.reset();
    const auto before = std::ranges::find(standing, alert.key(), &Alert::key);
    if (std::ranges::count(held, alert.name()) == 0) {
      kept.push_back(std::move(alert));
    } else if (before != standing.end()) {
      kept.push_back(*before);  // At the level that it had without the load.
    }
  }
  result.alerts = std::move(kept);
  result.notes.emplace_back("It is under test, so alerts that load can cause are held back.");
  settle_status(result);
}

}  // namespace gpusonde::daemon
