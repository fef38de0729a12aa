// One non-blocking libssh session on the event loop.
#pragma once

#include <libssh/libssh.h>

#include <functional>
#include <memory>
#include <string>

#include "base/descriptor.hpp"
#include "base/event_loop.hpp"

namespace gpusonde::ssh {

class Session {
 public:
  explicit Session(EventLoop& loop);
  ~Session();

  ssh_session get() const;

  // Makes the first ssh_connect() call, on a connected socket that libssh then owns.
  int connect_on(Descriptor socket);
  // Starts serving a session that has its socket.
  void attach();

  // Called after libssh has taken in what arrived. It may destroy the session.
  void on_activity(Task task) { on_activity_ = std::make_shared<Task>(std::move(task)); }
  // Has on_activity called soon, whether or not anything arrives.
  void wake();
  // To follow any libssh call that is made outside on_activity.
  void await();

  // Ask after every libssh call: one that is pending does not fail when the server disconnects.
  bool is_alive();
  // What libssh or the server said last.
  std::string last_words() const;

  // Keeps the server's next small packet from waiting 40 ms for our delayed acknowledgement.
  void acknowledge_quickly() const;

  // For a call that can block. The session is left alone until `done` has its result.
  void call_aside(std::function<int(ssh_session)> call, std::function<void(int)> done);

 private:
  struct Handle;
  void serve();

  EventLoop& loop_;
  std::shared_ptr<Handle> handle_;
  std::unique_ptr<Readiness> readiness_;
  Timer waking_;
  std::shared_ptr<Task> on_activity_;
  std::shared_ptr<bool> exists_ = std::make_shared<bool>(true);
  bool has_failed_ = false;
  bool is_lent_ = false;
};

}  // namespace gpusonde::ssh
