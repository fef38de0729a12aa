// State that is read from its file before a run, and written back after it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/probe/state_file.hpp"

namespace gpusonde {

// A run goes on without its state file, since a sick GPU must still be reported.
class KeptState {
 public:
  // Throws LockedStateError.
  KeptState(const ProbeSettings& settings, Deadline deadline);

  void save_and_report(Result& result);

  ProbeState state;

 private:
  const ProbeSettings& settings_;
  std::optional<StateFile> file_;
  std::vector<std::string> problems_;
  std::optional<UserError> failure_;
};

// A problem if the probe counts runs, and else a note.
void report_unkept_state(const ProbeSettings& settings, const UserError& cause, Result& result);

}  // namespace gpusonde
