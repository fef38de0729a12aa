#include "base/event_loop.hpp"

#include <asio/basic_waitable_timer.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <atomic>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace gpusonde {
namespace {

std::atomic<Deadline::duration> stopped_time{};

// Asio's own resolver has one thread and is joined on exit, so one silent name server would delay
// every host and outlast every deadline. These threads are detached, and end when idle.
class Helpers : public std::enable_shared_from_this<Helpers> {
 public:
  explicit Helpers(asio::io_context& context) : context_(&context) {}

  void submit(Task work, Task done) {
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

  void abandon() {
    const std::lock_guard lock(mutex_);
    context_ = nullptr;
    jobs_.clear();
  }

 private:
  static constexpr size_t kMostThreads = 64;
  struct Job {
    Task work;
    Task done;
  };

  void work_off() {
    std::unique_lock lock(mutex_);
    while (!jobs_.empty()) {
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job.work();
      lock.lock();
      // The whole job goes back, so that what it holds is released on the loop.
      if (context_ != nullptr) asio::post(*context_, [job = std::move(job)] { job.done(); });
    }
    --threads_;
  }

  std::mutex mutex_;
  asio::io_context* context_;
  std::deque<Job> jobs_;
  size_t threads_ = 0;
};

}  // namespace

Deadline now() {
  return std::chrono::steady_clock::now() - stopped_time.load();
}

void with_clock_stopped(const Task& task) {
  const Deadline before = now();
  task();
  stopped_time = stopped_time.load() + (now() - before);
}

struct EventLoop::Parts {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{context.get_executor()};
  std::shared_ptr<Helpers> helpers = std::make_shared<Helpers>(context);
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}

EventLoop::~EventLoop() {
  parts_->helpers->abandon();
}

void EventLoop::run_until(const std::function<bool()>& finished) {
  while (!finished()) parts_->context.run_one();
}

void EventLoop::run_ready() {
  parts_->context.poll();
}

void EventLoop::post(Task task) {
  asio::post(parts_->context, std::move(task));
}

void EventLoop::run_aside(Task work, Task done) {
  parts_->helpers->submit(std::move(work), std::move(done));
}

// Most deadlines are cancelled or put off before they come. So a wait is left running, and what is
// due is decided when it ends.
struct Timer::Parts : std::enable_shared_from_this<Parts> {
  explicit Parts(asio::io_context& owner) : context(owner), timer(owner) {}

  struct Clock : std::chrono::steady_clock {
    static Deadline now() { return gpusonde::now(); }
  };

  void wait() {
    if (wait_ends && *wait_ends <= due) return;
    wait_ends = due;
    timer.expires_at(due);
    timer.async_wait([self = shared_from_this()](asio::error_code cancelled) {
      if (cancelled) return;
      self->wait_ends.reset();
      self->run_if_due();
    });
  }

  void run_if_due() {
    if (!task) return;
    due == Deadline() || due <= now() ? std::exchange(task, nullptr)() : wait();
  }

  Task task;
  Deadline due;
  std::optional<Deadline> wait_ends;
  asio::io_context& context;
  asio::basic_waitable_timer<Clock> timer;
};

Timer::Timer(EventLoop& loop) : parts_(std::make_shared<Parts>(loop.parts_->context)) {}

// The wait holds the parts, so it has to be cancelled for them to go.
Timer::~Timer() {
  cancel();
  try {
    parts_->timer.cancel();
  } catch (const std::exception&) {
    return;  // It then ends when its time is up.
  }
}

void Timer::at(Deadline when, Task task) {
  parts_->task = std::move(task);
  parts_->due = when;
  if (when != Deadline()) return parts_->wait();
  asio::post(parts_->context, [parts = parts_] { parts->run_if_due(); });
}

void Timer::cancel() {
  parts_->task = nullptr;
}

struct Readiness::Parts : std::enable_shared_from_this<Parts> {
  Parts(asio::io_context& context, int number, Task task)
      : descriptor(context, number), on_ready(std::move(task)) {}

  void await(asio::posix::descriptor_base::wait_type event, bool& waiting) {
    if (std::exchange(waiting, true)) return;
    descriptor.async_wait(event, [self = shared_from_this(), &waiting](asio::error_code) {
      waiting = false;
      if (self->descriptor.is_open()) self->on_ready();
    });
  }

  asio::posix::stream_descriptor descriptor;
  Task on_ready;
  bool reading = false;
  bool writing = false;
};

Readiness::Readiness(EventLoop& loop, int descriptor, Task on_ready)
    : parts_(std::make_shared<Parts>(loop.parts_->context, descriptor, std::move(on_ready))) {}

Readiness::~Readiness() {
  parts_->descriptor.release();
}

void Readiness::await_readable() {
  parts_->await(asio::posix::descriptor_base::wait_read, parts_->reading);
}

void Readiness::await_writable() {
  parts_->await(asio::posix::descriptor_base::wait_write, parts_->writing);
}

struct SignalWatch::Parts : std::enable_shared_from_this<Parts> {
  Parts(asio::io_context& context, std::function<void(int)> on_signal)
      : signals(context), task(std::move(on_signal)) {}

  void await() {
    signals.async_wait([self = shared_from_this()](asio::error_code error, int number) {
      if (error || self->ended) return;
      self->await();
      self->task(number);
    });
  }

  asio::signal_set signals;
  std::function<void(int)> task;
  bool ended = false;
};

SignalWatch::SignalWatch(EventLoop& loop, std::initializer_list<int> signals,
                         std::function<void(int)> task)
    : parts_(std::make_shared<Parts>(loop.parts_->context, std::move(task))) {
  for (const int number : signals) parts_->signals.add(number);
  parts_->await();
}

SignalWatch::~SignalWatch() {
  asio::error_code ignored;
  parts_->ended = true;
  parts_->signals.cancel(ignored);
  parts_->signals.clear(ignored);
}

}  // namespace gpusonde
