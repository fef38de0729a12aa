// From a name to a logged-in session: dial, handshake, host key, credentials.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/ssh/authenticator.hpp"
#include "remote/ssh/client.hpp"
#include "remote/ssh/dial.hpp"
#include "remote/ssh/session.hpp"

namespace gpusonde::ssh {

// It has no deadline of its own: its owner destroys it when time is up.
class Connection {
 public:
  // `done` is called once, from the loop, and may destroy the connection. Without a failure, the
  // session's activity is the owner's from then on.
  Connection(Client& client, std::shared_ptr<const Destination> destination,
             std::function<void(std::optional<Problem>)> done);

  Session& session() { return *session_; }
  const SshTarget& target() const { return destination_->target; }

  // As for a Link.
  void ping();
  bool has_answered_ping() const;

  // What the login is waiting for.
  std::string activity() const;
  // Names a jump host or a directive of the ssh configuration, if that may be the cause.
  void explain(Problem& failure) const;
  // For a session that has ended.
  Problem disconnection(std::string_view when) const;
  Problem refusal_of_command() const;

 private:
  void dial();
  void on_dialed(Dialed dialed);
  void on_handshake(int status);
  void check_host_key();
  void authenticate();
  void drop_means_of_login();
  void finish(std::optional<Problem> failure);

  Client& client_;
  std::shared_ptr<const Destination> destination_;
  std::function<void(std::optional<Problem>)> done_;
  std::vector<std::string> key_types_;  // Those that the server has not shown yet.
  std::optional<Problem> first_refusal_;
  ssh_counter_struct traffic_{};  // From the login on. The session writes to it until it ends.
  std::optional<uint64_t> packets_at_ping_;
  std::unique_ptr<Dial> dial_;
  std::unique_ptr<Session> session_;
  std::unique_ptr<Authenticator> authenticator_;
};

}  // namespace gpusonde::ssh
