#include "remote/ssh/jump_host.hpp"

#include <fmt/format.h>
#include <libssh/server.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <list>
#include <set>
#include <utility>

#include "base/child.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "remote/ssh/channel.hpp"
#include "remote/ssh/connection.hpp"

namespace gpusonde::ssh {
namespace {

// How long a failed login answers for every target behind it, without another try.
constexpr Seconds kPauseAfterFailure{2};
constexpr Seconds kPauseAfterRefusal{60};

// A jump host that answers nothing for this long, when asked to, is given up.
constexpr Seconds kLongestSilence{15};

class Tunnel;

}  // namespace

class JumpHost {
 public:
  JumpHost(Client& client, std::shared_ptr<const Destination> destination)
      : client_(client), destination_(std::move(destination)), watchdog_(client.loop()) {}

  void add(Tunnel& tunnel);
  void remove(Tunnel& tunnel);
  // Has the tunnel served on the next turn of the loop.
  void stir(Tunnel& tunnel);
  // libssh forgets a channel that is freed while it opens, and the jump host would keep its socket.
  void close_once_open(std::unique_ptr<Channel> channel);

  EventLoop& loop() { return client_.loop(); }
  const Destination& destination() const { return *destination_; }
  const std::string& name() const { return destination_->target.name; }
  // Empty once it is logged in.
  std::string login_activity() const {
    return is_up_ || !connection_ ? "" : connection_->activity();
  }

 private:
  void on_login(const std::optional<Problem>& failure);
  void serve();
  void check_life();
  void fail(const Problem& cause);

  Client& client_;
  std::shared_ptr<const Destination> destination_;
  Timer watchdog_;
  bool is_watching_ = false;
  ssh_counter_struct packets_{};
  std::unique_ptr<Connection> connection_;
  std::list<std::unique_ptr<Channel>> abandoned_;
  bool is_up_ = false;
  std::set<Tunnel*> tunnels_;
  std::set<Tunnel*> stirred_;
  std::optional<Problem> failure_;
  Deadline failure_ends_;
};

namespace {

// The target's own session needs a socket, so its bytes pass through a pair of them.
class Tunnel final : public Dial {
 public:
  Tunnel(std::shared_ptr<JumpHost> jump, const SshTarget& target, std::function<void(Dialed)> done)
      : jump_(std::move(jump)), target_(target), done_(std::move(done)), finishing_(jump_->loop()) {
    jump_->add(*this);
  }

  ~Tunnel() override {
    if (readiness_ && channel_) move_bytes();  // The session's goodbye.
    if (!readiness_ && channel_) jump_->close_once_open(std::move(channel_));
    channel_.reset();
    jump_->remove(*this);
  }

  std::string activity() const override {
    const std::string login = jump_->login_activity();
    return login.empty() ? "connecting to " + target_.place() + " through " + jump_->name()
                         : login + ", the jump host";
  }

  bool waits_for_jump_host() const override { return !jump_->login_activity().empty(); }
  std::optional<Problem> explain_end() override { return failure_; }
  bool is_open() const { return readiness_ != nullptr; }

  // Returns whether it waits for something that only the jump host's activity can bring.
  bool serve(Session& session) {
    if (has_ended_) return false;
    if (is_open()) return move_bytes();
    if (!channel_) {
      channel_ = std::make_unique<Channel>(session.get(), [this](std::string_view bytes, bool) {
        if (inbound_.size() <= limits::kReplyBytes) inbound_.append(bytes);
        jump_->stir(*this);
      });
    }
    const int status = ssh_channel_open_forward(channel_->get(), target_.address.c_str(),
                                                target_.port, "127.0.0.1", 0);
    session.acknowledge_quickly();
    if (status == SSH_OK) open();
    if (status == SSH_ERROR && session.is_alive()) end(refusal(session.last_words()));
    return status == SSH_AGAIN;
  }

  void end(std::optional<Problem> failure) {
    if (std::exchange(has_ended_, true)) return;
    channel_.reset();
    failure_ = std::move(failure);
    if (is_open()) {
      readiness_.reset();
      socket_.reset();
    } else {
      finishing_.soon([this] { std::exchange(done_, nullptr)(failure_.value()); });
    }
  }

 private:
  Problem refusal(const std::string& words) const {
    const auto says = [&](const char* part) { return words.find(part) != std::string::npos; };
    Reason reason = Reason::kConnectionRefused;
    if (says("timed out")) reason = Reason::kTimeout;
    if (says("not known") || says("resolution") || says("No address"))
      reason = Reason::kNameNotFound;
    const bool is_forbidden = says("prohibited") || says("error (1)");
    return {
        Outcome::kUnreachable, is_forbidden ? Reason::kJumpFailed : reason,
        fmt::format("The jump host {} cannot connect to {}: {}.", jump_->name(), target_.place(),
                    words.substr(words.find(") ") == std::string::npos ? 0 : words.find(") ") + 2)),
        is_forbidden ? "It must allow TCP forwarding for this account, and for its key "
                       "in authorized_keys."
                     : "Check that the host is up, as seen from there."};
  }

  void open() {
    try {
      far_end_ = connect_pair(socket_);
    } catch (const UserError& error) {
      return end(Problem::from_text(Outcome::kUnreachable, Reason::kJumpFailed, error.what()));
    }
    readiness_ =
        std::make_unique<Readiness>(jump_->loop(), socket_.get(), [this] { jump_->stir(*this); });
    jump_->stir(*this);
    finishing_.soon([this] { std::exchange(done_, nullptr)(std::move(far_end_)); });
  }

  bool move_bytes() {
    std::array<char, 16384> chunk{};
    const ssize_t length = ::recv(socket_.get(), chunk.data(), chunk.size(), 0);
    const bool is_left = length == 0 || (length < 0 && errno != EAGAIN);
    if (length > 0) channel_->queue({chunk.data(), static_cast<size_t>(length)});
    const bool works = channel_->flush() && inbound_.size() <= limits::kReplyBytes;

    const ssize_t sent =
        inbound_.empty() ? 0
                         : ::send(socket_.get(), inbound_.data(), inbound_.size(), MSG_NOSIGNAL);
    if (sent > 0) inbound_.erase(0, static_cast<size_t>(sent));
    if (is_left || !works ||
        (inbound_.empty() && (channel_->input_has_ended() || channel_->is_closed()))) {
      end(std::nullopt);
      return false;
    }
    readiness_->await_readable();
    if (!inbound_.empty()) readiness_->await_writable();
    return channel_->unsent() > 0;
  }

  std::shared_ptr<JumpHost> jump_;
  const SshTarget& target_;
  std::function<void(Dialed)> done_;
  Timer finishing_;
  std::unique_ptr<Channel> channel_;
  Descriptor socket_;
  Descriptor far_end_;
  std::unique_ptr<Readiness> readiness_;
  std::string inbound_;
  bool has_ended_ = false;
  std::optional<Problem> failure_;
};

}  // namespace

void JumpHost::add(Tunnel& tunnel) {
  if (failure_ && now() < failure_ends_) return tunnel.end(failure_);
  tunnels_.insert(&tunnel);
  stir(tunnel);
  if (is_up_) check_life();
  if (connection_) return;
  connection_ = std::make_unique<Connection>(
      client_, destination_, [this](const std::optional<Problem>& failure) { on_login(failure); });
}

// Targets that time out log in again, and would otherwise use a stalled connection for ever.
void JumpHost::check_life() {
  if (std::exchange(is_watching_, true)) return;
  watchdog_.at(deadline_in(kLongestSilence), [this, packets = packets_.in_packets] {
    is_watching_ = false;
    if (packets_.in_packets == packets)
      fail({Outcome::kUnreachable, Reason::kTimeout, "It has stopped answering."});
  });
  // The first call may only collect the answer to the last one.
  Session& session = connection_->session();
  for (int call = 0; call < 2 && session.is_alive(); ++call) ssh_send_keepalive(session.get());
  session.wake();
}

void JumpHost::remove(Tunnel& tunnel) {
  tunnels_.erase(&tunnel);
  stirred_.erase(&tunnel);
  if (is_up_) connection_->session().wake();
  // A login that nobody waits for any more has outlasted their deadlines.
  if (!is_up_ && tunnels_.empty()) connection_.reset();
}

void JumpHost::stir(Tunnel& tunnel) {
  stirred_.insert(&tunnel);
  if (is_up_) connection_->session().wake();
}

void JumpHost::close_once_open(std::unique_ptr<Channel> channel) {
  channel->ignore_input();
  abandoned_.push_back(std::move(channel));
}

void JumpHost::on_login(const std::optional<Problem>& failure) {
  if (failure) return fail(*failure);
  is_up_ = true;
  Session& session = connection_->session();
  ssh_set_counters(session.get(), nullptr, &packets_);
  session.on_activity([this] { serve(); });

  session.wake();
}

void JumpHost::serve() {
  Session& session = connection_->session();
  const uint64_t packets_before = packets_.in_packets;
  for (Tunnel* tunnel : std::exchange(stirred_, {})) {
    if (session.is_alive() && tunnel->serve(session)) stirred_.insert(tunnel);
  }
  // For a channel that is opening, the call only asks how that has gone.
  abandoned_.remove_if([&](const std::unique_ptr<Channel>& channel) {
    return session.is_alive() &&
           ssh_channel_open_forward(channel->get(), "", 0, "", 0) != SSH_AGAIN;
  });
  if (!session.is_alive()) return fail(connection_->disconnection("while it was in use"));
  // Any libssh call takes in packets, which may be for a tunnel that has already had its turn.
  if (packets_.in_packets != packets_before) session.wake();
}

void JumpHost::fail(const Problem& cause) {
  failure_ = {Outcome::kUnreachable, Reason::kJumpFailed,
              cause.reason == Reason::kJumpFailed
                  ? cause.cause
                  : "The jump host " + name() + " failed: " + cause.cause,
              cause.advice};
  const bool is_refusal = cause.outcome == Outcome::kMisconfigured;
  failure_ends_ =
      is_up_ ? now() : deadline_in(is_refusal ? kPauseAfterRefusal : kPauseAfterFailure);
  is_up_ = false;
  is_watching_ = false;
  watchdog_.cancel();
  for (Tunnel* tunnel : std::exchange(tunnels_, {})) tunnel->end(failure_);
  stirred_.clear();
  abandoned_.clear();
  connection_.reset();
}

std::shared_ptr<JumpHost> make_jump_host(Client& client,
                                         std::shared_ptr<const Destination> destination) {
  return std::make_shared<JumpHost>(client, std::move(destination));
}

const Destination& destination_of_jump(const JumpHost& jump) {
  return jump.destination();
}

std::unique_ptr<Dial> dial_through(std::shared_ptr<JumpHost> jump, const SshTarget& target,
                                   std::function<void(Dialed)> done) {
  return std::make_unique<Tunnel>(std::move(jump), target, std::move(done));
}

}  // namespace gpusonde::ssh
