#include "remote/ssh/session.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <new>

#include "base/text.hpp"

namespace gpusonde::ssh {

// Each session has its own ssh_event. A shared one costs time for every session on every call, and
// blames one session's failure on another.
struct Session::Handle {
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (event != nullptr) {
      ssh_event_remove_session(event, session);
      ssh_event_free(event);
    }
    if (ssh_is_connected(session) != 0 && ssh_get_fd(session) >= 0) {
      ssh_set_fd_towrite(session);
      ssh_disconnect(session);
    }
    ssh_free(session);
  }

  ssh_session session = ssh_new();
  ssh_event event = nullptr;
};

Session::Session(EventLoop& loop)
    : loop_(loop), handle_(std::make_shared<Handle>()), waking_(loop) {
  if (get() == nullptr) throw std::bad_alloc();
  ssh_set_blocking(get(), 0);
}

Session::~Session() {
  *exists_ = false;
}

ssh_session Session::get() const {
  return handle_->session;
}

int Session::connect_on(Descriptor socket) {
  const int number = socket.get();
  ssh_options_set(get(), SSH_OPTIONS_FD, &number);
  const int status = ssh_connect(get());
  socket.release();
  // Versions differ on when they close a socket that they were given. Once the option is unset,
  // all of them treat it as their own. Unsetting counts as an error, so it would hide a real one.
  if (status != SSH_ERROR) ssh_options_set(get(), SSH_OPTIONS_FD, nullptr);
  attach();
  return status;
}

void Session::attach() {
  const int socket = ssh_get_fd(get());
  handle_->event = ssh_event_new();
  has_failed_ = socket < 0 || handle_->event == nullptr ||
                ssh_event_add_session(handle_->event, get()) != SSH_OK;
  if (!has_failed_) fcntl(socket, F_SETFL, O_NONBLOCK);  // libssh has cleared it.
}

void Session::wake() {
  // The loop may poll first, and libev aborts on a socket that libssh has just closed.
  if (readiness_) is_alive();
  waking_.soon([this] { serve(); });
}

void Session::await() {
  if (is_lent_) return;
  if (!is_alive()) return wake();
  if (!readiness_) {
    readiness_ = std::make_unique<Readiness>(loop_, ssh_get_fd(get()), [this] { serve(); });
  }
  readiness_->await_readable();
  if ((ssh_get_status(get()) & SSH_WRITE_PENDING) != 0) readiness_->await_writable();
}

void Session::serve() {
  if (is_lent_) return;
  if (is_alive() && ssh_event_dopoll(handle_->event, 0) == SSH_ERROR) has_failed_ = true;
  const bool was_alive = is_alive();
  const std::shared_ptr<bool> exists = exists_;
  const std::shared_ptr<Task> task = on_activity_;
  (*task)();
  if (*exists && was_alive) await();
}

bool Session::is_alive() {
  if (is_lent_) return true;
  const bool is_closed = ssh_get_fd(get()) < 0 || (ssh_get_status(get()) & SSH_CLOSED_ERROR) != 0;
  has_failed_ = has_failed_ || is_closed;
  // The socket's number may be given to another at any moment.
  if (has_failed_) readiness_.reset();
  return !has_failed_;
}

std::string Session::last_words() const {
  const std::string_view words = trimmed(ssh_get_error(get()));
  const bool is_from_unsetting = words.starts_with("Invalid argument in");
  return words.empty() || is_from_unsetting ? "the connection was closed" : printable(words, 300);
}

void Session::acknowledge_quickly() const {
  const int on = 1;
  setsockopt(ssh_get_fd(get()), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

void Session::call_aside(std::function<int(ssh_session)> call, std::function<void(int)> done) {
  is_lent_ = true;
  readiness_.reset();
  auto result = std::make_shared<int>(SSH_ERROR);
  loop_.run_aside(
      [handle = handle_, result, call = std::move(call)] { *result = call(handle->session); },
      [this, exists = exists_, result, done = std::move(done)] {
        if (!*exists) return;
        is_lent_ = false;
        done(*result);
        if (*exists) await();
      });
}

}  // namespace gpusonde::ssh
