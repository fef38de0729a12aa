// The probes' states in state.db. A state is stored under its host's name, which changes when a
// second login to the same host comes or goes; it then follows its login to the new name.
#pragma once

#include <map>
#include <utility>

#include "engine/poller/state_storage.hpp"
#include "server/store/state_store.hpp"

namespace gpusonde::daemon {

class StoredStates final : public StateStorage {
 public:
  explicit StoredStates(store::StateStore& store) : store_(store) {}

  void expect(const std::vector<PolledHost>& hosts) override;
  ProbeState load(const PolledHost& host) override;
  void save(const PolledHost& host, const std::shared_ptr<const ProbeState>& state,
            Result* result) override;

  // What has been saved since the last call, to be stored together with the alerts that it caused.
  std::vector<store::StateStore::Change> take_changes() { return std::exchange(changes_, {}); }

 private:
  store::StateStore& store_;
  std::map<std::string, std::string> logins_;  // Of the present hosts, by name.
  store::StateStore::Texts unloaded_;          // By name.
  std::vector<store::StateStore::Change> changes_;
};

}  // namespace gpusonde::daemon
