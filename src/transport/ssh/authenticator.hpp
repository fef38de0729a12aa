// Offers each credential once, on a session whose host key has been trusted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transport/ssh/credentials.hpp"
#include "transport/ssh/session.hpp"

namespace gpusonde::ssh {

class Authenticator {
 public:
  enum class Progress { kWaiting, kAccepted, kRefused, kBroken };

  Authenticator(Session& session, const Credentials& credentials);
  ~Authenticator();

  // Call it on every activity of the session.
  Progress advance();

  // What was offered and what the server takes, for a refusal.
  std::string account() const;
  bool has_been_denied() const { return denials_ > 0; }
  bool is_waiting_for_agent() const { return agent_is_busy_; }

 private:
  enum class Stage { kService, kAgent, kKeys, kAskMethods, kPassword, kInteractive, kExhausted };

  // Each returns an SSH_AUTH_ code. Denial moves on to the next credential.
  int try_stage();
  int try_agent();
  int try_key();
  int try_password();
  int try_interactive();
  bool connect_agent();
  void next_credential();
  bool server_takes(unsigned method) const;
  void note_offer(const std::string& what);

  Session& session_;
  const Credentials& credentials_;
  Stage stage_ = Stage::kService;
  size_t key_position_ = 0;
  unsigned methods_ = 0;  // Zero until the server has named them.
  unsigned denials_ = 0;
  unsigned rounds_ = 0;
  bool password_was_sent_ = false;
  std::vector<std::string> offers_;
  std::vector<std::string> obstacles_;

  Descriptor agent_;  // A second descriptor for the agent's socket, to interrupt a blocked call.
  bool agent_is_busy_ = false;
  std::optional<int> agent_result_;
};

}  // namespace gpusonde::ssh
