#include "base/mailbox.hpp"

#include <sys/eventfd.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

namespace gpusonde {

Mailbox::Mailbox() : bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (bell_.get() < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Mailbox::post(Task task) {
  const std::lock_guard lock(mutex_);
  if (is_abandoned_) return;
  posted_.push_back(std::move(task));
  eventfd_write(bell_.get(), 1);
}

std::vector<Task> Mailbox::take() {
  const std::lock_guard lock(mutex_);
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);
  return std::exchange(posted_, {});
}

void Mailbox::run_aside(Task work, Task done) {
  constexpr size_t kMostThreads = 64;
  const std::lock_guard lock(mutex_);
  jobs_.push_back({std::move(work), std::move(done)});
  if (threads_ >= kMostThreads) return;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    std::thread([self = shared_from_this()] { self->work_off(); }).detach();
    ++threads_;
  } catch (const std::system_error&) {
    // Out of threads: a running one takes the job, or the caller's deadline ends the wait.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Mailbox::abandon() {
  std::vector<Task> posted;  // What they hold is released without the lock.
  std::deque<Job> jobs;
  const std::lock_guard lock(mutex_);
  is_abandoned_ = true;
  posted.swap(posted_);
  jobs.swap(jobs_);
}

void Mailbox::work_off() {
  std::unique_lock lock(mutex_);
  while (!jobs_.empty()) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job.work();
    // The whole job goes back, so that what it holds is released on the loop.
    post([job = std::move(job)] { job.done(); });
    lock.lock();
  }
  --threads_;
}

}  // namespace gpusonde
