#include "remote/ssh/connection.hpp"

#include <fmt/format.h>
#include <libssh/server.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "remote/ssh/algorithms.hpp"
#include "remote/ssh/handles.hpp"
#include "remote/ssh/jump_host.hpp"
#include "remote/ssh/proxy_command.hpp"

namespace gpusonde::ssh {
namespace {

Problem as_shed(Problem failure) {
  failure.was_shed = failure.reason == Reason::kDisconnected;
  return failure;
}

}  // namespace

Connection::Connection(Client& client, std::shared_ptr<const Destination> destination,
                       std::function<void(std::optional<Problem>)> done)
    : client_(client),
      destination_(std::move(destination)),
      done_(std::move(done)),
      key_types_(client.trust().key_types_for(target())) {
  dial();
}

void Connection::dial() {
  session_.reset();
  auto done = [this](Dialed dialed) { on_dialed(std::move(dialed)); };
  if (destination_->jump) {
    dial_ = dial_through(destination_->jump, target(), done);
  } else if (!target().proxy_command.empty()) {
    dial_ = dial_proxy_command(client_.loop(), target(), done);
  } else {
    dial_ = dial_tcp(client_.loop(), target(), done);
  }
}

void Connection::on_dialed(Dialed dialed) {
  if (auto* failure = std::get_if<Problem>(&dialed)) return finish(std::move(*failure));
  client_.loop().trace(target().name, "connected to " + target().place());
  session_ = std::make_unique<Session>(client_.loop());
  configure(session_->get(), target(), key_types_);
  const int status = session_->connect_on(std::move(std::get<Descriptor>(dialed)));
  if (status == SSH_ERROR) return on_handshake(status);
  session_->on_activity([this, status] {
    if (!session_->is_alive()) return on_handshake(SSH_ERROR);
    on_handshake(status == SSH_OK ? SSH_OK : ssh_connect(session_->get()));
  });
  if (status == SSH_OK) session_->wake();
  session_->await();
}

void Connection::on_handshake(int status) {
  if (status == SSH_OK) return check_host_key();
  if (status == SSH_AGAIN && session_->is_alive()) return;
  // A server that greets and then hangs up has no key of the other types.
  const bool lacks_type = ssh_get_serverbanner(session_->get()) != nullptr;
  finish(first_refusal_ && lacks_type ? *first_refusal_
                                      : as_shed(disconnection("during the SSH handshake")));
}

void Connection::check_host_key() {
  ssh_key shown = nullptr;
  if (ssh_get_server_publickey(session_->get(), &shown) != SSH_OK) {
    return finish(disconnection("before it showed a host key"));
  }
  const PublicKey key = PublicKey::of(own(shown).get());

  auto refusal = client_.trust().judge(target(), key);
  if (!refusal) {
    if (first_refusal_) client_.trust().remember_type(target(), key.type);
    client_.loop().trace(target().name,
                         fmt::format("the host key is trusted: {} {}", key.type, key.fingerprint));
    authenticator_ = std::make_unique<Authenticator>(client_, *session_, *destination_);
    session_->on_activity([this] { authenticate(); });
    return authenticate();
  }
  const std::vector<std::string>& others = refusal->types_to_try;
  if (!first_refusal_ || others.empty()) first_refusal_ = refusal->failure;
  const size_t types_before = key_types_.size();
  std::erase_if(key_types_, [&](const std::string& type) {
    return type == key.type || std::find(others.begin(), others.end(), type) == others.end();
  });
  if (key_types_.empty() || key_types_.size() == types_before) return finish(first_refusal_);
  dial();
}

void Connection::authenticate() {
  const Authenticator::Progress progress = authenticator_->advance();
  if (progress == Authenticator::Progress::kWaiting) return;
  if (progress == Authenticator::Progress::kAccepted) {
    drop_means_of_login();
    ssh_set_counters(session_->get(), nullptr, &traffic_);
    client_.loop().trace(target().name, "logged in as " + target().user);
    return finish(std::nullopt);
  }
  std::string account = authenticator_->account();
  if (progress == Authenticator::Progress::kBroken) {
    const std::string words = session_->last_words();
    const bool gave_up = words.find("authentication") != std::string::npos;
    if (!gave_up && !authenticator_->has_been_denied()) {
      return finish(disconnection("during the login"));
    }
    account += " It then hung up (" + words + ").";
  }
  finish(Problem{
      Outcome::kMisconfigured, Reason::kLoginRefused,
      fmt::format("{} refused the login of {}. {}", target().place(), target().user, account),
      fmt::format("Check the user ({}), the key (-i) and the account's authorized_keys.",
                  target().is_jump_host ? "USER@HOST in -J" : "-l")});
}

// A server keeps thousands of connections.
void Connection::drop_means_of_login() {
  authenticator_.reset();
  key_types_ = std::vector<std::string>();
  if (!destination_->jump && target().proxy_command.empty()) dial_.reset();
}

void Connection::finish(std::optional<Problem> failure) {
  if (failure) {
    explain(*failure);
    authenticator_.reset();
    session_.reset();
  }
  std::exchange(done_, nullptr)(std::move(failure));
}

void Connection::ping() {
  const bool is_first = !std::exchange(packets_at_ping_, traffic_.in_packets);
  if (done_ || !session_) return;  // A login that ends later is the answer.
  // libssh sends no request in the call that collects the answer to the one before.
  if (!is_first) ssh_send_keepalive(session_->get());
  ssh_send_keepalive(session_->get());
  session_->wake();
}

bool Connection::has_answered_ping() const {
  return packets_at_ping_ && traffic_.in_packets > *packets_at_ping_;
}

std::string Connection::activity() const {
  if (!session_) return dial_->activity();
  if (!authenticator_ && !target().proxy_command.empty())
    return "waiting for the ProxyCommand to reach " + target().place();
  if (!authenticator_) return "waiting for " + target().place() + " to complete the SSH handshake";
  if (authenticator_->is_waiting_for_agent()) return "waiting for the SSH agent to answer";
  return "logging in to " + target().place();
}

void Connection::explain(Problem& failure) const {
  if (!session_ && dial_->waits_for_jump_host()) failure.reason = Reason::kJumpFailed;
  std::vector<std::string> directives;
  for (const auto& [directive, explains] : target().unfollowed) {
    // Debian turns it on for everyone, so it is a lead only where the server offers it.
    if (directive == "GSSAPIAuthentication" &&
        !(authenticator_ && authenticator_->is_offered_gssapi()))
      continue;
    if (explains.find(failure.reason_name()) != std::string_view::npos)
      directives.emplace_back(directive);
  }
  if (directives.empty()) return;
  failure.cause +=
      " gpusonde does not follow " + joined(directives, " or ") + " of your ssh configuration.";
}

Problem Connection::refusal_of_command() const {
  return {Outcome::kMisconfigured, Reason::kRequestRefused,
          fmt::format("{} accepted the login but refused to run a command: {}.", target().place(),
                      session_->last_words()),
          "Check MaxSessions and the account's restrictions."};
}

Problem Connection::disconnection(std::string_view when) const {
  const bool met_server = ssh_get_serverbanner(session_->get()) != nullptr;
  if (dial_ && (destination_->jump || !met_server)) {
    if (auto failure = dial_->explain_end()) return std::move(*failure);
  }
  return {Outcome::kUnreachable, Reason::kDisconnected,
          fmt::format("The connection to {} ended {}: {}.", target().place(), when,
                      session_->last_words()),
          met_server ? "The log of its SSH server may say why."
                     : "Its sshd may have shut this machine out for a while: look in its log for "
                       "PerSourcePenalties (OpenSSH 9.8 and later) or MaxStartups."};
}

}  // namespace gpusonde::ssh
