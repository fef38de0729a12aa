#include "remote/ssh/proxy_command.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <optional>

#include "base/account.hpp"
#include "base/child.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace gpusonde::ssh {
namespace {

constexpr size_t kKeptErrorBytes = 200;

// As ssh does, except that a daemon's account may have no shell.
std::string users_shell() {
  const std::string shell = environment_variable("SHELL");
  return shell.ends_with("sh") && ::access(shell.c_str(), X_OK) == 0 ? shell : "/bin/sh";
}

class ProxyCommand final : public Dial {
 public:
  ProxyCommand(EventLoop& loop, const SshTarget& target, std::function<void(Dialed)> done)
      : starting_(loop) {
    starting_.soon([this, &loop, command = target.proxy_command, done = std::move(done)] {
      try {
        child_.emplace(std::vector<std::string>{users_shell(), "-c", "exec " + command});
      } catch (const UserError& error) {
        return done(Problem::from_text(Outcome::kUnreachable, Reason::kJumpFailed, error.what()));
      }
      errors_.emplace(loop, child_->errors().get(), [this] {
        if (read_errors()) errors_->await_readable();
      });
      errors_->await_readable();
      done(std::move(child_->socket()));
    });
  }

  std::string activity() const override { return "starting the ProxyCommand"; }

  std::optional<Problem> explain_end() override {
    read_errors();
    return Problem{
        Outcome::kUnreachable, Reason::kJumpFailed,
        "The ProxyCommand did not lead to an SSH server" +
            (said_.empty() ? "" : ": " + in_quotes(trimmed(said_))) + ".",
        "It cannot ask questions here: use an agent or ProxyJump, or try it with ssh -v."};
  }

 private:
  // Its stderr must not reach ours, which a monitoring host would take for output.
  bool read_errors() {
    std::array<char, 4096> chunk{};
    const ssize_t length = ::recv(child_->errors().get(), chunk.data(), chunk.size(), 0);
    if (length > 0) said_.append(chunk.data(), static_cast<size_t>(length));
    said_.erase(0, said_.size() - std::min(said_.size(), kKeptErrorBytes));
    return length > 0 || (length < 0 && errno == EAGAIN);
  }

  Timer starting_;
  std::optional<Child> child_;
  std::optional<Readiness> errors_;
  std::string said_;
};

}  // namespace

std::unique_ptr<Dial> dial_proxy_command(EventLoop& loop, const SshTarget& target,
                                         std::function<void(Dialed)> done) {
  return std::make_unique<ProxyCommand>(loop, target, std::move(done));
}

}  // namespace gpusonde::ssh
