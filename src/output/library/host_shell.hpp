// Plain commands through the callback of a host that has its own sessions.
#pragma once

#include <gpusonde/probe.h>

#include <atomic>
#include <memory>

#include "base/event_loop.hpp"
#include "remote/shell.hpp"

// The host's hold on a command. It belongs to whichever thread the host runs that on.
struct gpusonde_command {
  // Shared with the loop's thread.
  struct Awaited {
    std::atomic<bool> is_wanted = true;
    std::function<void(gpusonde::CommandEnd)> done;
  };

  bool add_output(std::string_view bytes, bool is_stderr);
  void exit(int exit_code);
  void fail(gpusonde_command_failure why, std::string_view message);

  gpusonde::PlainCommand plain;
  std::shared_ptr<Awaited> awaited;
  std::shared_ptr<const std::atomic<bool>> is_cancelled;
  std::function<void(gpusonde::Task)> post;

 private:
  void end(gpusonde::CommandEnd how) const;
};

namespace gpusonde::library {

// `is_cancelled` tells a callback that blocks the loop of a cancelled run.
std::unique_ptr<Shell> make_host_shell(EventLoop& loop, gpusonde_run_command* run, void* user,
                                       std::shared_ptr<const std::atomic<bool>> is_cancelled);

}  // namespace gpusonde::library
