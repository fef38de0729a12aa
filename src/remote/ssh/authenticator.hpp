// Offers each credential once, on a session whose host key has been trusted.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "remote/ssh/agent_relay.hpp"
#include "remote/ssh/client.hpp"
#include "remote/ssh/session.hpp"

namespace gpusonde::ssh {

class Authenticator {
 public:
  enum class Progress { kWaiting, kAccepted, kRefused, kBroken };

  Authenticator(Client& client, Session& session, const Destination& destination);
  ~Authenticator();

  // Call it on every activity of the session.
  Progress advance();

  // What was offered and what the server takes, for a refusal.
  std::string account() const;
  bool is_offered_gssapi() const { return (methods_ & SSH_AUTH_METHOD_GSSAPI_MIC) != 0; }
  bool has_been_denied() const { return denials_ > 0; }
  bool is_waiting_for_agent() const { return agent_is_busy_; }

 private:
  enum class Stage {
    kService,
    kFirstKeys,
    kAgent,
    kLaterKeys,
    kAskMethods,
    kPassword,
    kInteractive,
    kTypedPassword,
    kExhausted
  };

  // Each returns an SSH_AUTH_ code. Denial moves on to the next credential.
  int try_stage();
  int try_agent();
  int try_key();
  int try_locked_key(Identity& identity);
  int try_password();
  int try_typed_password();
  int try_interactive();
  int answer_prompts();
  int ask_person(const std::string& question, bool echoes, std::string& answer);

  const std::vector<Identity*>& keys_of_stage() const;
  void next_credential();
  void go_on_to_next_factor();
  bool server_takes(unsigned method) const;
  bool may_ask() const;
  void note_offer(const std::string& what);

  Client& client_;
  Session& session_;
  const SshTarget& target_;
  const Credentials& credentials_;
  Stage stage_ = Stage::kService;
  size_t key_position_ = 0;
  unsigned methods_ = 0;  // Zero until the server has named them.
  unsigned denials_ = 0;
  std::vector<std::string> offers_;
  std::vector<std::string> obstacles_;

  bool has_started_over_ = false;
  bool is_probing_key_ = false;
  bool password_was_sent_ = false;
  std::optional<std::string> typed_password_;
  unsigned rounds_ = 0;
  bool has_open_prompts_ = false;
  int answered_prompts_ = 0;
  Timer retry_;

  std::unique_ptr<AgentRelay> agent_;
  bool agent_is_busy_ = false;
  std::optional<int> agent_result_;
};

}  // namespace gpusonde::ssh
