#include "output/library/host_shell.hpp"

#include <utility>

#include "base/text.hpp"
#include "remote/run_problems.hpp"

bool gpusonde_command::add_output(std::string_view bytes, bool is_stderr) {
  return plain.add_output(bytes, is_stderr) && awaited->is_wanted && !*is_cancelled;
}

void gpusonde_command::exit(int exit_code) {
  end(plain.reply(exit_code));
}

void gpusonde_command::fail(gpusonde_command_failure why, std::string_view message) {
  using namespace gpusonde;
  if (plain.is_too_long()) return exit(255);
  if (why == GPUSONDE_COMMAND_TIMED_OUT) return end(unfinished(Reply::Status::kHung, ""));
  if (why == GPUSONDE_COMMAND_NOT_ALLOWED) return end(plain.refusal(message));
  std::string words = printable(trimmed(message), 400);
  if (words.ends_with('.')) words.pop_back();
  words = (words.empty() ? "" : ": " + words) + ".";
  end(why == GPUSONDE_COMMAND_NO_LOGIN
          ? Problem{Outcome::kMisconfigured, Reason::kLoginRefused,
                    "The monitoring host could not log in" + words,
                    "Check its credentials and the host key."}
          : Problem{Outcome::kUnreachable, Reason::kDisconnected,
                    "The monitoring host could not reach the target" + words,
                    "Check that the host is up and can be reached."});
}

void gpusonde_command::end(gpusonde::CommandEnd how) const {
  post([waiter = awaited, how = std::move(how)]() mutable {
    if (waiter->is_wanted) std::exchange(waiter->done, nullptr)(std::move(how));
  });
}

namespace gpusonde::library {
namespace {

// Only the host can tell whether the target has taken it.
class HostCommand final : public RunningCommand {
 public:
  explicit HostCommand(std::shared_ptr<gpusonde_command::Awaited> awaited)
      : awaited_(std::move(awaited)) {}
  ~HostCommand() override { HostCommand::stop(); }

  void stop() override { awaited_->is_wanted = false; }

 private:
  std::shared_ptr<gpusonde_command::Awaited> awaited_;
};

class HostShell final : public Shell {
 public:
  HostShell(EventLoop& loop, gpusonde_run_command* run, void* user,
            std::shared_ptr<const std::atomic<bool>> is_cancelled)
      : loop_(loop), run_(run), user_(user), is_cancelled_(std::move(is_cancelled)), timer_(loop) {}

  void connect(std::function<void(std::optional<Problem>)> done) override {
    timer_.soon([done = std::move(done)] { done(std::nullopt); });
  }
  void disconnect() override { timer_.cancel(); }

  std::unique_ptr<RunningCommand> start(PlainCommand plain, Seconds limit, Deadline deadline,
                                        std::function<void(CommandEnd)> done) override {
    auto awaited = std::make_shared<gpusonde_command::Awaited>();
    awaited->done = std::move(done);
    auto command = std::make_unique<HostCommand>(awaited);
    // The host may end the command, and with it the line, before the callback returns.
    const std::string line = plain.line();
    // The host's word that the time is up has to come before the run's deadline.
    const Seconds left = deadline - now();
    const Seconds timeout = std::min(limit, left - std::min(left / 5, Seconds(2)));
    run_(user_, new gpusonde_command{std::move(plain), awaited, is_cancelled_, loop_.poster()},
         line.c_str(), timeout.count());
    return command;
  }

  std::string activity() const override { return "waiting for the monitoring host's session"; }

 private:
  EventLoop& loop_;
  gpusonde_run_command* run_;
  void* user_;
  std::shared_ptr<const std::atomic<bool>> is_cancelled_;
  Timer timer_;
};

}  // namespace

std::unique_ptr<Shell> make_host_shell(EventLoop& loop, gpusonde_run_command* run, void* user,
                                       std::shared_ptr<const std::atomic<bool>> is_cancelled) {
  return std::make_unique<HostShell>(loop, run, user, std::move(is_cancelled));
}

}  // namespace gpusonde::library
