#include "remote/ssh/authenticator.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gpusonde::ssh {
namespace {

// Stands for a stage that had nothing to offer.
constexpr int kPassedOver = 100;
constexpr unsigned kMostInteractiveRounds = 8;

}  // namespace

Authenticator::Authenticator(Client& client, Session& session, const Destination& destination)
    : client_(client),
      session_(session),
      target_(destination.target),
      credentials_(destination.credentials),
      retry_(client.loop()) {}

Authenticator::~Authenticator() {
  client_.prompter().settle(this, Prompter::Correctness::kUnknown);
}

Authenticator::Progress Authenticator::advance() {
  while (stage_ != Stage::kExhausted) {
    if (!session_.is_alive()) return Progress::kBroken;
    const int result = try_stage();
    if (result == SSH_AUTH_SUCCESS || result == SSH_AUTH_PARTIAL || result == SSH_AUTH_DENIED) {
      client_.prompter().settle(this, result == SSH_AUTH_DENIED ? Prompter::Correctness::kWrong
                                                                : Prompter::Correctness::kRight);
    }
    if (result == SSH_AUTH_SUCCESS) return Progress::kAccepted;
    if (result == SSH_AUTH_ERROR || !session_.is_alive()) return Progress::kBroken;
    if (result == SSH_AUTH_AGAIN) return Progress::kWaiting;
    if (result != kPassedOver) {
      ++denials_;
      methods_ = static_cast<unsigned>(ssh_userauth_list(session_.get(), nullptr));
    }
    if (result == SSH_AUTH_PARTIAL) {
      go_on_to_next_factor();
    } else {
      next_credential();
    }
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
    case Stage::kFirstKeys:
    case Stage::kLaterKeys: return try_key();
    case Stage::kAskMethods:
      return methods_ != 0 ? kPassedOver : ssh_userauth_none(session_.get(), nullptr);
    case Stage::kPassword: return try_password();
    case Stage::kInteractive: return try_interactive();
    case Stage::kTypedPassword: return try_typed_password();
    case Stage::kExhausted: break;
  }
  return kPassedOver;
}

const std::vector<Identity*>& Authenticator::keys_of_stage() const {
  return stage_ == Stage::kFirstKeys ? credentials_.before_agent : credentials_.after_agent;
}

void Authenticator::next_credential() {
  const bool is_keys = stage_ == Stage::kFirstKeys || stage_ == Stage::kLaterKeys;
  if (is_keys && ++key_position_ < keys_of_stage().size()) return;
  key_position_ = 0;
  stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
}

// The server may want the key after the password, so the credentials are gone through once more.
void Authenticator::go_on_to_next_factor() {
  password_was_sent_ = false;
  if (stage_ < Stage::kPassword || std::exchange(has_started_over_, true)) return next_credential();
  stage_ = Stage::kFirstKeys;
  typed_password_.reset();
  rounds_ = 0;
}

// libssh blocks while it talks to the agent, which may be stopped or waiting for a touch.
int Authenticator::try_agent() {
  if (agent_result_) return *std::exchange(agent_result_, std::nullopt);
  if (credentials_.agent_socket.empty() || !server_takes(SSH_AUTH_METHOD_PUBLICKEY))
    return kPassedOver;
  if (!agent_) {
    try {
      agent_ = std::make_unique<AgentRelay>(client_.loop(), credentials_);
    } catch (const UserError& error) {
      obstacles_.emplace_back(error.what());
      return kPassedOver;
    }
    ssh_set_agent_socket(session_.get(), agent_->take_libssh_end().release());
  }
  note_offer("the agent's keys");
  agent_is_busy_ = true;
  session_.call_aside(
      [](ssh_session session) { return ssh_userauth_agent(session, nullptr); },
      [this](int result) {
        agent_is_busy_ = false;
        if (result == SSH_AUTH_AGAIN) return;
        // libssh calls that an error, and tries no further key.
        if (result == SSH_AUTH_ERROR && agent_->take_refusal()) {
          obstacles_.emplace_back("The agent declined to sign with one of its keys.");
        } else {
          agent_result_ = result;
        }
        session_.wake();
      });
  return SSH_AUTH_AGAIN;
}

int Authenticator::try_key() {
  if (key_position_ >= keys_of_stage().size() || !server_takes(SSH_AUTH_METHOD_PUBLICKEY)) {
    return kPassedOver;
  }
  Identity& identity = *keys_of_stage()[key_position_];
  if (!identity.key || is_probing_key_) {
    if (const int result = try_locked_key(identity); result != SSH_AUTH_SUCCESS) return result;
  }
  note_offer(identity.certificate_path.empty() ? "the key " + identity.path
                                               : "the certificate " + identity.certificate_path);
  return ssh_userauth_publickey(session_.get(), nullptr, identity.key.get());
}

// Success means that the key is now open. Nobody is asked for one that the server would not take.
int Authenticator::try_locked_key(Identity& identity) {
  if (is_probing_key_ || (may_ask() && identity.public_key && !identity.encrypted_text.empty())) {
    const int result =
        ssh_userauth_try_publickey(session_.get(), nullptr, identity.public_key.get());
    is_probing_key_ = result == SSH_AUTH_AGAIN;
    note_offer("the key " + identity.path);
    if (result != SSH_AUTH_SUCCESS) return result;
  }
  if (may_ask()) client_.keyring().unlock(identity);
  if (identity.key) return SSH_AUTH_SUCCESS;
  obstacles_.push_back(identity.certificate_path.empty()
                           ? identity.obstacle
                           : "The CertificateFile " + identity.certificate_path +
                                 " needs its private key's file, or has to be in the agent.");
  return kPassedOver;
}

int Authenticator::try_password() {
  if (!credentials_.password || (!password_was_sent_ && !server_takes(SSH_AUTH_METHOD_PASSWORD))) {
    return kPassedOver;
  }
  note_offer("the password");
  password_was_sent_ = true;
  return ssh_userauth_password(session_.get(), nullptr, credentials_.password->c_str());
}

int Authenticator::try_typed_password() {
  if (!typed_password_) {
    if (password_was_sent_ || !may_ask() || !server_takes(SSH_AUTH_METHOD_PASSWORD))
      return kPassedOver;
    std::string typed;
    const int result = ask_person("Password: ", false, typed);
    if (result != SSH_AUTH_SUCCESS) return result == SSH_AUTH_AGAIN ? result : kPassedOver;
    typed_password_ = std::move(typed);
  }
  return ssh_userauth_password(session_.get(), nullptr, typed_password_->c_str());
}

// A password that was refused is not sent by another method: that could lock the account.
int Authenticator::try_interactive() {
  if (rounds_ == 0 && ((!credentials_.password && !may_ask()) || password_was_sent_ ||
                       !server_takes(SSH_AUTH_METHOD_INTERACTIVE))) {
    return kPassedOver;
  }
  rounds_ = std::max(rounds_, 1U);
  while (rounds_ <= kMostInteractiveRounds) {
    if (has_open_prompts_) {
      if (const int result = answer_prompts(); result != SSH_AUTH_SUCCESS) return result;
    }
    const int result = ssh_userauth_kbdint(session_.get(), nullptr, nullptr);
    has_open_prompts_ = result == SSH_AUTH_INFO;
    if (!has_open_prompts_) return result;
    answered_prompts_ = 0;
    ++rounds_;
  }
  return SSH_AUTH_DENIED;
}

// The password answers the first hidden prompt. Any other needs a person.
int Authenticator::answer_prompts() {
  for (; answered_prompts_ < ssh_userauth_kbdint_getnprompts(session_.get()); ++answered_prompts_) {
    const auto position = static_cast<unsigned>(answered_prompts_);
    char echoes = 0;
    const char* prompt = ssh_userauth_kbdint_getprompt(session_.get(), position, &echoes);
    std::string typed;
    const Secret* known = nullptr;
    if (credentials_.password && echoes == 0 &&
        (offers_.empty() || offers_.back() != "the password")) {
      known = credentials_.password.get();
      note_offer("the password");
    } else if (const int result = ask_person(prompt == nullptr ? "" : prompt, echoes != 0, typed);
               result != SSH_AUTH_SUCCESS) {
      return result;
    }
    password_was_sent_ = true;
    ssh_userauth_kbdint_setanswer(session_.get(), position,
                                  known == nullptr ? typed.c_str() : known->c_str());
  }
  return SSH_AUTH_SUCCESS;
}

int Authenticator::ask_person(const std::string& question, bool echoes, std::string& answer) {
  const Prompter::Answer given =
      may_ask() ? client_.prompter().answer(
                      this, target_.user + (target_.is_jump_host ? "@" + target_.name : ""),
                      target_.user + "@" + target_.name, question, echoes)
                : Prompter::Answer();
  if (given.must_wait) {
    retry_.at(deadline_in(Seconds(0.05)), [this] { session_.wake(); });
    return SSH_AUTH_AGAIN;
  }
  if (!given.text) {
    obstacles_.push_back("It asks " + in_quotes(question) + ", which gpusonde cannot answer.");
    password_was_sent_ = true;
    return SSH_AUTH_DENIED;
  }
  answer = *given.text;
  offers_.emplace_back("what was typed");
  return SSH_AUTH_SUCCESS;
}

bool Authenticator::server_takes(unsigned method) const {
  return methods_ == 0 || (methods_ & method) != 0;
}

bool Authenticator::may_ask() const {
  return target_.may_prompt && client_.prompter().ask;
}

void Authenticator::note_offer(const std::string& what) {
  if (offers_.empty() || offers_.back() != what) offers_.push_back(what);
}

std::string Authenticator::account() const {
  std::vector<std::string> methods;
  if ((methods_ & SSH_AUTH_METHOD_PUBLICKEY) != 0) methods.emplace_back("publickey");
  if ((methods_ & SSH_AUTH_METHOD_PASSWORD) != 0) methods.emplace_back("password");
  if ((methods_ & SSH_AUTH_METHOD_INTERACTIVE) != 0) methods.emplace_back("keyboard-interactive");
  std::vector<std::string> sentences{
      offers_.empty() ? "gpusonde has no key or password of a kind that the host accepts."
                      : "Tried " + joined(offers_, ", ") + "."};
  if (!methods.empty()) sentences.push_back("It takes: " + joined(methods, ", ") + ".");
  sentences.insert(sentences.end(), obstacles_.begin(), obstacles_.end());
  return joined(sentences, " ");
}

}  // namespace gpusonde::ssh
