#pragma once

#include "support/workspace.hpp"

namespace gpusonde::test {

// `gpusonde simulate`, in the folder "sim" of the workspace.
class Simulation {
 public:
  explicit Simulation(const Workspace& workspace, const Words& options = {})
      : workspace_(workspace),
        process_(Words{kProgram, "simulate", "--dir", workspace.path("sim")} + options,
                 workspace.environment) {
    if (!eventually([&] { return process_.output_so_far().find('\n') != std::string::npos; }) ||
        process_.has_ended()) {
      throw std::runtime_error("The simulator did not start: " + process_.output_so_far());
    }
  }

  Words command(const std::string& view) const {
    return {kProgram,       view,
            "-F",           workspace_.path("sim/ssh_config"),
            "--hosts-file", workspace_.path("sim/hosts")};
  }
  Ended run(const std::string& view, const Words& more = {}) const {
    return workspace_.run(command(view) + more);
  }

 private:
  const Workspace& workspace_;
  Process process_;
};

}  // namespace gpusonde::test
