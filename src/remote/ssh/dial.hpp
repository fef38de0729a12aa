// Getting a connected socket to a server.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "base/descriptor.hpp"
#include "base/event_loop.hpp"
#include "model/result.hpp"
#include "model/target.hpp"

namespace gpusonde::ssh {

using Dialed = std::variant<Descriptor, Problem>;

// Destroying it cancels the attempt. One through a jump host or a proxy command has to live as long
// as the socket is used.
class Dial {
 public:
  virtual ~Dial() = default;

  // What it is waiting for: "connecting to gpu1".
  virtual std::string activity() const = 0;
  virtual bool waits_for_jump_host() const { return false; }
  // Why the socket has ended, if the way to the server is the cause.
  virtual std::optional<Problem> explain_end() { return std::nullopt; }
};

// Looks the name up off the loop and tries all its addresses; libssh would block on the first and
// do only one of the second. `done` is called from the loop, and may destroy the dial.
std::unique_ptr<Dial> dial_tcp(EventLoop& loop, const SshTarget& target,
                               std::function<void(Dialed)> done);

}  // namespace gpusonde::ssh
