// Where a poller keeps the state of its hosts.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/probe_settings.hpp"
#include "engine/probe/state.hpp"

namespace gpusonde {

struct PolledHost {
  std::string name;
  const ProbeSettings* settings = nullptr;
};

class StateStorage {
 public:
  virtual ~StateStorage() = default;

  // Comes before these become the hosts. If it throws UserError, they do not.
  virtual void expect(const std::vector<PolledHost>& /*hosts*/) {}
  virtual ProbeState load(const PolledHost& host) = 0;
  // For a state that has changed. `result` is that of the run which changed it, and may be told of
  // a failure; it is null if no run did.
  virtual void save(const PolledHost& host, const std::shared_ptr<const ProbeState>& state,
                    Result* result) = 0;
  // Whether other programs change it, so that it is loaded before each run.
  virtual bool is_shared() const { return false; }
};

}  // namespace gpusonde
