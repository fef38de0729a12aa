// Every alert that stands, whatever the hosts' last runs could see. For the loop's thread.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/host_view.hpp"
#include "settings/probe_settings.hpp"
#include "store/state_store.hpp"

namespace gpusonde::notify {

// One alert for each key, with the count of hosts in the message of a jump host's.
std::vector<HeldAlert> merged(const std::vector<const HeldAlert*>& alerts);

class AlertBook {
 public:
  // Those that were stored are stale until their hosts have been run.
  explicit AlertBook(store::StateStore& state);

  // Adds to `changes` what has to be stored with the probe's own state.
  void update(const Result& result, const ProbeSettings& settings, Deadline now,
              std::vector<store::StateStore::Change>& changes);
  // Drops the alerts of all other hosts.
  void keep_only(const std::set<std::string>& hosts,
                 std::vector<store::StateStore::Change>& changes);

  const std::vector<HeldAlert>& of(const std::string& host) const;
  std::vector<HeldAlert> all() const;

  enum class Turn { kRaised, kResolved, kUnwatched };
  // Also for a change of level, and for an alert that is folded no longer.
  std::function<void(const HeldAlert&, Turn)> on_turn = [](const HeldAlert&, Turn) {};

 private:
  struct Trouble {
    Deadline any;
    std::optional<Deadline> unreachable;
  };

  void add_host_alert(const Result& result, const ProbeSettings& settings, Deadline now,
                      std::vector<HeldAlert>& alerts);
  // Returns whether more than words have changed. Without the function, nothing is watched.
  bool replace(const std::string& host, std::vector<HeldAlert> alerts,
               const std::function<bool(const HeldAlert&)>& is_still_watched);

  std::map<std::string, std::vector<HeldAlert>> by_host_;
  std::map<std::string, size_t> holders_;  // By key: the hosts behind one jump host share an alert.
  std::map<std::string, Time> jump_failed_since_;
  std::map<std::string, Trouble> troubled_since_;
};

}  // namespace gpusonde::notify
