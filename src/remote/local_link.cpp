#include "remote/local_link.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/child.hpp"
#include "base/error.hpp"

namespace gpusonde {
namespace {

class LocalLink final : public Link {
 public:
  LocalLink(EventLoop& loop, const std::string& script, LinkListener& listener)
      : listener_(listener), failing_(loop) {
    try {
      child_ = std::make_unique<Child>(std::vector<std::string>{"/bin/sh", "-c", script});
    } catch (const UserError& error) {
      failing_.soon([this, message = std::string(error.what())] {
        listener_.on_end(Problem{Outcome::kUnreachable, Reason::kDisconnected, message});
      });
      return;
    }
    socket_ = std::make_unique<Readiness>(loop, child_->socket().get(), [this] { serve(); });
    errors_ = std::make_unique<Readiness>(loop, child_->errors().get(), [this] { serve(); });
    socket_->await_readable();
    errors_->await_readable();
  }

  void send(std::string_view bytes) override {
    unsent_.append(bytes);
    flush();
  }

  std::string activity() const override { return "waiting for /bin/sh to start"; }

 private:
  void flush() {
    if (unsent_.empty()) return;
    const ssize_t sent =
        ::send(child_->socket().get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent > 0) unsent_.erase(0, static_cast<size_t>(sent));
    if (!unsent_.empty() && (sent >= 0 || errno == EAGAIN)) socket_->await_writable();
  }

  // Returns whether the stream is still open.
  bool read(const Descriptor& stream, Readiness& readiness, bool is_stderr) {
    std::array<char, 16384> chunk{};
    const ssize_t length = ::recv(stream.get(), chunk.data(), chunk.size(), 0);
    if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR)) return false;
    if (length > 0) listener_.on_bytes({chunk.data(), static_cast<size_t>(length)}, is_stderr);
    readiness.await_readable();
    return true;
  }

  void serve() {
    flush();
    read(child_->errors(), *errors_, true);
    if (read(child_->socket(), *socket_, false)) return listener_.on_pause();
    listener_.on_end(std::nullopt);
  }

  LinkListener& listener_;
  Timer failing_;
  std::unique_ptr<Child> child_;
  std::unique_ptr<Readiness> socket_;
  std::unique_ptr<Readiness> errors_;
  std::string unsent_;
};

}  // namespace

LinkFactory local_links(EventLoop& loop) {
  return [&loop](const std::string& script, LinkListener& listener) {
    return std::make_unique<LocalLink>(loop, script, listener);
  };
}

}  // namespace gpusonde
