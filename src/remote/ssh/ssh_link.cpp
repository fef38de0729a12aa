#include "remote/ssh/ssh_link.hpp"

#include <utility>

#include "remote/ssh/channel.hpp"
#include "remote/ssh/connection.hpp"

namespace gpusonde::ssh {
namespace {

class SshLink final : public Link {
 public:
  SshLink(Client& client, std::shared_ptr<const Destination> destination, std::string command,
          LinkListener& listener)
      : listener_(listener),
        command_(std::move(command)),
        connection_(client, std::move(destination),
                    [this](std::optional<Problem> failure) { on_login(std::move(failure)); }) {}

  void send(std::string_view bytes) override {
    channel_->queue(bytes);
    if (channel_->has_started()) channel_->flush();
    if (has_news_) session().wake();
    session().await();
  }

  std::string activity() const override {
    if (!channel_) return connection_.activity();
    return "waiting for the login shell on " + connection_.target().place();
  }

  void ping() override { connection_.ping(); }
  bool has_answered_ping() const override { return connection_.has_answered_ping(); }
  void explain(Problem& timeout) const override { connection_.explain(timeout); }

 private:
  Session& session() { return connection_.session(); }

  void on_login(std::optional<Problem> failure) {
    if (failure) return listener_.on_end(std::move(failure));
    channel_.emplace(session().get(), [this](std::string_view bytes, bool is_stderr) {
      has_news_ = true;
      listener_.on_bytes(bytes, is_stderr);
    });
    session().on_activity([this] { advance(); });
    advance();
  }

  void advance() {
    if (!channel_->has_started() && !is_refused_ && session().is_alive()) {
      is_refused_ = !channel_->start(session(), command_);
      if (channel_->has_started()) std::string().swap(command_);
    }
    if (channel_->has_started() && session().is_alive()) channel_->flush();

    const bool has_ended = is_refused_ || !session().is_alive() || channel_->is_closed();
    if (std::exchange(has_news_, false)) {
      // What came before the end may complete a reply, so the end waits its turn.
      if (has_ended) session().wake();
      return listener_.on_pause();
    }
    if (channel_->is_closed()) return listener_.on_end(std::nullopt);
    if (!session().is_alive()) {
      return listener_.on_end(connection_.disconnection("before the reply was complete"));
    }
    if (is_refused_) listener_.on_end(connection_.refusal_of_command());
  }

  LinkListener& listener_;
  std::string command_;
  bool is_refused_ = false;
  bool has_news_ = false;
  Connection connection_;
  std::optional<Channel> channel_;
};

}  // namespace

std::unique_ptr<Link> make_ssh_link(Client& client, std::shared_ptr<const Destination> destination,
                                    std::string command, LinkListener& listener) {
  return std::make_unique<SshLink>(client, std::move(destination), std::move(command), listener);
}

}  // namespace gpusonde::ssh
