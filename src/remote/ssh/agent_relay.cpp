#include "remote/ssh/agent_relay.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/child.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "remote/ssh/wire.hpp"

namespace gpusonde::ssh {
namespace {

constexpr char kIdentitiesAnswer = 12;
constexpr char kSignRequest = 13;
constexpr char kSignAnswer = 14;
constexpr size_t kLongestMessage = 262144;  // As in OpenSSH's agent.

}  // namespace

AgentRelay::AgentRelay(EventLoop& loop, const Credentials& credentials)
    : credentials_(credentials),
      agent_(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  credentials.agent_socket.copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  if (::connect(agent_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    throw UserError("The agent cannot be reached: " + error_text(errno) + ".");
  }
  libssh_end_ = connect_pair(near_end_);
  from_agent_ = std::make_unique<Readiness>(
      loop, agent_.get(), [this] { pass_on(agent_, *from_agent_, reply_, near_end_); });
  from_libssh_ = std::make_unique<Readiness>(
      loop, near_end_.get(), [this] { pass_on(near_end_, *from_libssh_, request_, agent_); });
  from_agent_->await_readable();
  from_libssh_->await_readable();
}

// One message is under way at a time, and it fits the socket's buffer.
void AgentRelay::pass_on(const Descriptor& from, Readiness& readiness, std::string& pending,
                         const Descriptor& to) {
  std::array<char, 4096> chunk{};
  const ssize_t length = ::recv(from.get(), chunk.data(), chunk.size(), 0);
  bool works = (length > 0 || (length < 0 && errno == EAGAIN)) && pending.size() < kLongestMessage;
  if (length > 0) pending.append(chunk.data(), static_cast<size_t>(length));
  std::string_view rest = pending;
  if (const auto message = take_string(rest)) {
    note(*message, &from == &agent_);
    std::string bytes = &from == &agent_ ? arranged(*message) : std::string(*message);
    bytes.insert(0, wire_number(bytes.size()));
    pending.erase(0, pending.size() - rest.size());
    works = ::send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) ==
            static_cast<ssize_t>(bytes.size());
  }
  if (works) return readiness.await_readable();
  ::shutdown(near_end_.get(), SHUT_RDWR);
}

void AgentRelay::note(std::string_view message, bool is_answer) {
  const std::string asked = std::exchange(signing_key_, {});
  if (is_answer && !asked.empty() && !message.starts_with(kSignAnswer))
    has_refused_ = declined_keys_.insert(asked).second;
  if (is_answer || !message.starts_with(kSignRequest)) return;
  message.remove_prefix(1);
  signing_key_ = take_string(message).value_or("");
}

std::string AgentRelay::arranged(std::string_view message) const {
  if (!message.starts_with(kIdentitiesAnswer)) return std::string(message);
  message.remove_prefix(1);
  take_number(message);
  std::string first;
  std::string others;
  size_t count = 0;
  for (std::string_view entry = message; const auto blob = take_string(message); entry = message) {
    take_string(message);  // Its comment.
    const auto& wanted = credentials_.agent_keys_first;
    const bool is_wanted = std::any_of(wanted.begin(), wanted.end(), [&](const std::string& key) {
      return is_of_key(*blob, from_base64(key));
    });
    if ((!is_wanted && credentials_.agent_keys_only) || declined_keys_.contains(*blob)) continue;
    (is_wanted ? first : others).append(entry.substr(0, entry.size() - message.size()));
    ++count;
  }
  return kIdentitiesAnswer + wire_number(count) + first + others;
}

}  // namespace gpusonde::ssh
