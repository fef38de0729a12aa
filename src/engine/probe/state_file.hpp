// The file in which a one-shot command keeps a probe's state.
#pragma once

#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "config/probe_settings.hpp"
#include "engine/probe/state.hpp"

namespace gpusonde {

// Each keeps its own state, so that none counts another's runs.
enum class StateOwner { kCheck, kViews, kCollect };

// From the user, host, port, name and chosen cards. Throws UserError if there is no state
// directory.
std::string state_path(const ProbeSettings& settings, StateOwner owner);

class LockedStateError : public UserError {
 public:
  using UserError::UserError;
};

// Holds the lock for as long as it lives, so that two checks at once count one after the other.
// Everything here throws UserError.
class StateFile {
 public:
  StateFile(std::string path, Deadline deadline);

  // Damaged state is moved aside, and `problems` is told.
  ProbeState load(std::vector<std::string>& problems);
  void save(const ProbeState& state, bool syncs = true);

 private:
  std::string path_;
  Descriptor lock_;
  std::string stored_;
};

// Without the lock, which a reader does not need.
ProbeState read_state(const std::string& path);

// Whether losing the state between runs would keep a watch from ever being raised or held.
bool needs_state(const ProbeSettings& settings);

}  // namespace gpusonde
