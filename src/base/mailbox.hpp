// How other threads hand tasks to the event loop, and the threads that work for it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "base/event_loop.hpp"
#include "base/files.hpp"

namespace gpusonde {

// Its threads hold it, so it may outlive the loop.
class Mailbox : public std::enable_shared_from_this<Mailbox> {
 public:
  Mailbox();

  // Readable while tasks wait.
  int descriptor() const { return bell_.get(); }
  void post(Task task);
  std::vector<Task> take();

  // As EventLoop::run_aside(). The threads are detached, so that a silent name server outlasts no
  // deadline, and end when idle.
  void run_aside(Task work, Task done);

  // Drops all that waits, and all that comes later.
  void abandon();

 private:
  struct Job {
    Task work;
    Task done;
  };

  void work_off();

  Descriptor bell_;
  std::mutex mutex_;
  std::vector<Task> posted_;
  std::deque<Job> jobs_;
  size_t threads_ = 0;
  bool is_abandoned_ = false;
};

}  // namespace gpusonde
