#include "transport/ssh/authenticator.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <utility>

#include "model/text.hpp"
#include "system/files.hpp"

namespace gpusonde::ssh {
namespace {

// Stands for a stage that had nothing to offer.
constexpr int kPassedOver = 100;
constexpr unsigned kMostInteractiveRounds = 8;

}  // namespace

Authenticator::Authenticator(Session& session, const Credentials& credentials)
    : session_(session), credentials_(credentials) {}

Authenticator::~Authenticator() {
  if (agent_) ::shutdown(agent_.get(), SHUT_RDWR);
}

Authenticator::Progress Authenticator::advance() {
  while (stage_ != Stage::kExhausted) {
    if (!session_.is_alive()) return Progress::kBroken;
    const int result = try_stage();
    if (result == SSH_AUTH_SUCCESS) return Progress::kAccepted;
    if (result == SSH_AUTH_ERROR || !session_.is_alive()) return Progress::kBroken;
    if (result == SSH_AUTH_AGAIN) return Progress::kWaiting;
    if (result != kPassedOver) {
      ++denials_;
      methods_ = static_cast<unsigned>(ssh_userauth_list(session_.get(), nullptr));
    }
    next_credential();
  }
  return Progress::kRefused;
}

int Authenticator::try_stage() {
  switch (stage_) {
    case Stage::kService: {
      // Asked for apart, so that the server's list of signature algorithms has come before libssh
      // picks one for an RSA key.
      const int status = ssh_service_request(session_.get(), "ssh-userauth");
      if (status == SSH_OK) return kPassedOver;
      return status == SSH_AGAIN ? SSH_AUTH_AGAIN : SSH_AUTH_ERROR;
    }
    case Stage::kAgent: return try_agent();
    case Stage::kKeys: return try_key();
    case Stage::kAskMethods:
      return methods_ != 0 ? kPassedOver : ssh_userauth_none(session_.get(), nullptr);
    case Stage::kPassword: return try_password();
    case Stage::kInteractive: return try_interactive();
    case Stage::kExhausted: break;
  }
  return kPassedOver;
}

void Authenticator::next_credential() {
  if (stage_ == Stage::kKeys && ++key_position_ < credentials_.identities.size()) return;
  stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
}

bool Authenticator::connect_agent() {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  credentials_.agent_socket.copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    obstacles_.push_back("The agent cannot be reached: " + error_text(errno) + ".");
    return false;
  }
  agent_.reset(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
  return agent_ && ssh_set_agent_socket(session_.get(), socket.release()) == SSH_OK;
}

// libssh blocks while it talks to the agent, which may be stopped or waiting for a touch.
int Authenticator::try_agent() {
  if (agent_result_) return *std::exchange(agent_result_, std::nullopt);
  if (credentials_.agent_socket.empty() || (!agent_ && !connect_agent())) return kPassedOver;
  note_offer("the agent's keys");
  agent_is_busy_ = true;
  session_.call_aside([](ssh_session session) { return ssh_userauth_agent(session, nullptr); },
                      [this](int result) {
                        agent_is_busy_ = false;
                        if (result == SSH_AUTH_AGAIN) return;
                        agent_result_ = result;
                        session_.wake();
                      });
  return SSH_AUTH_AGAIN;
}

int Authenticator::try_key() {
  if (key_position_ >= credentials_.identities.size() || !server_takes(SSH_AUTH_METHOD_PUBLICKEY)) {
    return kPassedOver;
  }
  const Identity& identity = credentials_.identities[key_position_];
  if (!identity.key) {
    obstacles_.push_back("The key " + identity.path + " is encrypted.");
    return kPassedOver;
  }
  note_offer("the key " + identity.path);
  return ssh_userauth_publickey(session_.get(), nullptr, identity.key.get());
}

int Authenticator::try_password() {
  if (!credentials_.password || !server_takes(SSH_AUTH_METHOD_PASSWORD)) return kPassedOver;
  note_offer("the password");
  password_was_sent_ = true;
  return ssh_userauth_password(session_.get(), nullptr, credentials_.password->c_str());
}

// The password answers one hidden prompt, once: a second wrong try could lock the account.
int Authenticator::try_interactive() {
  const bool has_begun = rounds_ > 0;
  if (!has_begun && (!credentials_.password || password_was_sent_ ||
                     !server_takes(SSH_AUTH_METHOD_INTERACTIVE))) {
    return kPassedOver;
  }
  rounds_ = std::max(rounds_, 1U);
  int result = ssh_userauth_kbdint(session_.get(), nullptr, nullptr);
  while (result == SSH_AUTH_INFO) {
    const int prompts = ssh_userauth_kbdint_getnprompts(session_.get());
    if (++rounds_ > kMostInteractiveRounds) return SSH_AUTH_DENIED;
    if (prompts > 0) {
      char echoes = 0;
      const char* prompt = ssh_userauth_kbdint_getprompt(session_.get(), 0, &echoes);
      if (prompts > 1 || echoes != 0 || std::exchange(password_was_sent_, true)) {
        obstacles_.push_back("It asks " + in_quotes(prompt == nullptr ? "" : prompt) +
                             ", which gpusonde cannot answer.");
        return SSH_AUTH_DENIED;
      }
      note_offer("the password");
      ssh_userauth_kbdint_setanswer(session_.get(), 0, credentials_.password->c_str());
    }
    result = ssh_userauth_kbdint(session_.get(), nullptr, nullptr);
  }
  return result;
}

bool Authenticator::server_takes(unsigned method) const {
  return methods_ == 0 || (methods_ & method) != 0;
}

void Authenticator::note_offer(const std::string& what) {
  if (offers_.empty() || offers_.back() != what) offers_.push_back(what);
}

std::string Authenticator::account() const {
  std::vector<std::string> methods;
  if ((methods_ & SSH_AUTH_METHOD_PUBLICKEY) != 0) methods.emplace_back("publickey");
  if ((methods_ & SSH_AUTH_METHOD_PASSWORD) != 0) methods.emplace_back("password");
  if ((methods_ & SSH_AUTH_METHOD_INTERACTIVE) != 0) methods.emplace_back("keyboard-interactive");
  std::vector<std::string> sentences{offers_.empty() ? "There was nothing to offer that it takes."
                                                     : "Tried " + joined(offers_, ", ") + "."};
  if (!methods.empty()) sentences.push_back("It takes: " + joined(methods, ", ") + ".");
  sentences.insert(sentences.end(), obstacles_.begin(), obstacles_.end());
  return joined(sentences, " ");
}

}  // namespace gpusonde::ssh
