// Every alert that stands, whatever the hosts' last runs could see. For the loop's thread.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/notify/host_watches.hpp"
#include "server/store/state_store.hpp"

namespace gpusonde::notify {

// One alert for each key, with the count of hosts in the message of a jump host's.
std::vector<Alert> merged(const std::vector<const Alert*>& alerts);

enum class AlertChange { kRaised, kResolved, kUnwatched };

// Each method that takes `changes` adds to them what has to be stored.
class AlertStore {
 public:
  using Changes = std::vector<store::StateStore::Change>;

  // Those that were stored are stale until their hosts have been run.
  explicit AlertStore(store::StateStore& state);

  void update(const Result& result, const ProbeSettings& settings, Deadline now, Changes& changes);
  // For a host whose run is overdue. Returns whether its alerts have changed.
  bool note_unpolled(const std::string& host, const ProbeSettings& settings, Deadline now,
                     Changes& changes);
  // Replaces those of nodes or of reservations. Returns whether more than words have changed.
  bool set(const std::string& host, AlertSource source, std::vector<Alert> alerts,
           Changes& changes);
  // Drops the alerts of all other hosts.
  void keep_only(const std::set<std::string>& hosts, Changes& changes);

  const std::vector<Alert>& of(const std::string& host) const;
  std::vector<Alert> all() const;

  // Also for a change of level, and for an alert that is folded no longer.
  std::function<void(const Alert&, AlertChange)> on_change = [](const Alert&, AlertChange) {};

 private:
  // The hosts behind one jump host share an alert.
  struct Sharing {
    size_t hosts = 0;
    Time since;
  };

  std::vector<Alert> of(const std::string& host, AlertSource source) const;
  // Returns whether more than words have changed. An alert that ends is resolved if
  // is_still_watched says so, and else unwatched.
  bool replace(const std::string& host, AlertSource source, std::vector<Alert> alerts,
               const std::function<bool(const Alert&)>& is_still_watched);
  store::StateStore::Change stored_alerts_of(const std::string& host) const;

  HostWatches host_watches_;
  std::map<std::string, std::vector<Alert>> by_host_;
  std::map<std::string, Sharing> by_key_;
};

}  // namespace gpusonde::notify
