// Stands between libssh and the agent. libssh offers all of an agent's keys in the agent's order,
// which can use up a server's tries before the right one; here the list is put in order, or cut.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <utility>

#include "base/descriptor.hpp"
#include "base/event_loop.hpp"
#include "remote/ssh/credentials.hpp"

namespace gpusonde::ssh {

// Destroying it ends a call in which libssh waits for the agent.
class AgentRelay {
 public:
  // Throws UserError if the agent cannot be reached.
  AgentRelay(EventLoop& loop, const Credentials& credentials);

  Descriptor take_libssh_end() { return std::move(libssh_end_); }

  // Whether the agent has declined to sign since the last call. It is not asked for that key again.
  bool take_refusal() { return std::exchange(has_refused_, false); }

 private:
  void note(std::string_view message, bool is_answer);
  void pass_on(const Descriptor& from, Readiness& readiness, std::string& pending,
               const Descriptor& to);
  std::string arranged(std::string_view message) const;

  const Credentials& credentials_;
  Descriptor agent_;
  Descriptor near_end_;
  Descriptor libssh_end_;
  std::string request_;
  std::string reply_;
  std::string signing_key_;
  std::set<std::string, std::less<>> declined_keys_;
  bool has_refused_ = false;
  std::unique_ptr<Readiness> from_agent_;
  std::unique_ptr<Readiness> from_libssh_;
};

}  // namespace gpusonde::ssh
