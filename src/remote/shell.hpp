// A way to run one plain command after another on a target, without the runner.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "remote/plain_command.hpp"

namespace gpusonde {

// A reply that is kHung says only that the time was up. A problem ends the run.
using CommandEnd = std::variant<Reply, Problem>;

// Its callback is not called after stop(), nor once it is destroyed.
class RunningCommand {
 public:
  virtual ~RunningCommand() = default;

  // Whether the target is known to have taken it.
  virtual bool has_begun() const { return false; }
  // Asks the target to kill it.
  virtual void stop() {}
  // After stop(): whether it is known to be still there.
  virtual bool lingers() const { return false; }
};

// It must outlive its commands. Callbacks come from the loop, never from within a call.
class Shell {
 public:
  virtual ~Shell() = default;

  virtual void connect(std::function<void(std::optional<Problem>)> done) = 0;
  // Whether it has a connection of its own that a new login could replace.
  virtual bool is_connected() const { return false; }
  virtual void disconnect() = 0;
  // `limit` and the run's `deadline` are for a shell that ends late commands itself.
  virtual std::unique_ptr<RunningCommand> start(PlainCommand command, Seconds limit,
                                                Deadline deadline,
                                                std::function<void(CommandEnd)> done) = 0;
  // As for a Link.
  virtual std::string activity() const = 0;
  virtual void ping() {}
  virtual bool has_answered_ping() const { return true; }
  virtual void explain(Problem& /*timeout*/) const {}
};

}  // namespace gpusonde
