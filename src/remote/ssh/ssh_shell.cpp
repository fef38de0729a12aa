#include "remote/ssh/ssh_shell.hpp"

#include <utility>

#include "remote/ssh/channel.hpp"
#include "remote/ssh/connection.hpp"

namespace gpusonde::ssh {
namespace {

class SshCommand final : public RunningCommand {
 public:
  // `siblings` are the commands that the shell serves.
  SshCommand(EventLoop& loop, std::vector<SshCommand*>& siblings, PlainCommand command,
             std::function<void(CommandEnd)> done)
      : siblings_(siblings), command_(std::move(command)), done_(std::move(done)), ending_(loop) {
    siblings_.push_back(this);
  }
  ~SshCommand() override {
    std::erase(siblings_, this);
    if (!channel_) return;
    channel_.reset();
    connection_->session().wake();
  }

  bool has_begun() const override { return channel_ ? channel_->has_started() : has_begun_; }
  bool lingers() const override { return channel_ && !channel_->is_closed(); }

  void stop() override {
    done_ = nullptr;
    ending_.cancel();
    if (!lingers() || !has_begun()) return;
    ssh_channel_request_send_signal(channel_->get(), "KILL");
    connection_->session().wake();
  }

  void advance(Connection& connection) {
    if (!done_ && command_.is_too_long()) detach({});
    if (!done_) return;
    connection_ = &connection;
    if (!channel_) {
      channel_.emplace(connection.session().get(), [this](std::string_view bytes, bool is_stderr) {
        command_.add_output(bytes, is_stderr);
      });
    }
    if (!channel_->has_started()) {
      if (!channel_->start(connection.session(), command_.line())) {
        if (connection.session().is_alive()) end(connection.refusal_of_command());
        return;
      }
      if (channel_->has_started()) ssh_channel_send_eof(channel_->get());
    }
    if (command_.is_too_long() || channel_->is_closed()) end(command_.reply(channel_->exit_code()));
  }

  // Before the connection goes.
  void detach(const std::optional<Problem>& failure) {
    has_begun_ = has_begun();
    if (done_ && failure) end(*failure);
    channel_.reset();
  }

 private:
  void end(CommandEnd how) {
    ending_.soon([done = std::exchange(done_, nullptr), how = std::move(how)]() mutable {
      done(std::move(how));
    });
  }

  std::vector<SshCommand*>& siblings_;
  PlainCommand command_;
  std::function<void(CommandEnd)> done_;
  Timer ending_;
  Connection* connection_ = nullptr;  // While there is a channel.
  std::optional<Channel> channel_;
  bool has_begun_ = false;
};

class SshShell final : public Shell {
 public:
  SshShell(Client& client, std::shared_ptr<const Destination> destination)
      : client_(client), destination_(std::move(destination)) {}

  void connect(std::function<void(std::optional<Problem>)> done) override {
    disconnect();
    connection_.emplace(client_, destination_,
                        [this, done = std::move(done)](std::optional<Problem> failure) {
                          is_logged_in_ = !failure;
                          if (!failure) connection_->session().on_activity([this] { advance(); });
                          done(std::move(failure));
                        });
  }

  bool is_connected() const override { return is_logged_in_; }

  void disconnect() override {
    for (SshCommand* command : commands_) command->detach(loss_);
    connection_.reset();
    is_logged_in_ = false;
  }

  std::unique_ptr<RunningCommand> start(PlainCommand plain, Seconds /*limit*/,
                                        Deadline /*deadline*/,
                                        std::function<void(CommandEnd)> done) override {
    auto command =
        std::make_unique<SshCommand>(client_.loop(), commands_, std::move(plain), std::move(done));
    is_logged_in_ ? connection_->session().wake() : command->detach(loss_);
    return command;
  }

  std::string activity() const override {
    if (connection_ && !is_logged_in_) return connection_->activity();
    return "waiting for " + destination_->target.place() + ", which has stopped answering";
  }

  void ping() override {
    if (is_logged_in_) connection_->ping();
  }
  bool has_answered_ping() const override {
    return is_logged_in_ && connection_->has_answered_ping();
  }

  void explain(Problem& timeout) const override {
    if (connection_) connection_->explain(timeout);
  }

 private:
  void advance() {
    Session& session = connection_->session();
    for (SshCommand* command : commands_) {
      if (session.is_alive()) command->advance(*connection_);
    }
    if (session.is_alive()) return;
    loss_ = connection_->disconnection("before the reply was complete");
    disconnect();
  }

  Client& client_;
  std::shared_ptr<const Destination> destination_;
  std::optional<Connection> connection_;
  bool is_logged_in_ = false;
  std::optional<Problem> loss_;  // How a connection has last ended by itself.
  std::vector<SshCommand*> commands_;
};

}  // namespace

std::unique_ptr<Shell> make_ssh_shell(Client& client,
                                      std::shared_ptr<const Destination> destination) {
  return std::make_unique<SshShell>(client, std::move(destination));
}

}  // namespace gpusonde::ssh
