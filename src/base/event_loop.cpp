#include "base/event_loop.hpp"

#include <ev.h>
#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <deque>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "base/doorbell.hpp"
#include "base/mailbox.hpp"

namespace gpusonde {
namespace {

std::atomic<Deadline::duration> stopped_time{};

// What libev has noticed. Its callbacks only queue one, so a task may throw or run the loop.
struct Event : std::enable_shared_from_this<Event> {
  virtual ~Event() = default;
  virtual void happen() = 0;
};

struct Events {
  struct ev_loop* loop = nullptr;
  std::deque<std::shared_ptr<Event>> ready;
  std::vector<std::shared_ptr<Event>> expired;
  std::optional<Doorbell> doorbell;  // Only inside another program's loop.
};

template <auto Queue = &Events::ready, typename Watcher>
void queue_event(struct ev_loop* loop, Watcher* watcher, int /*kinds*/) {
  (static_cast<Events*>(ev_userdata(loop))->*Queue)
      .push_back(static_cast<Event*>(watcher->data)->shared_from_this());
}

// A watcher that is stopped and started between two polls costs no system call.
void queue_event_once(struct ev_loop* loop, ev_io* watcher, int kinds) {
  ev_io_stop(loop, watcher);
  queue_event(loop, watcher, kinds);
}

struct PostedTask final : Event {
  explicit PostedTask(Task posted) : task(std::move(posted)) {}
  void happen() override { task(); }

  Task task;
};

// libev tells its epoll descriptor only to a watcher that embeds the loop in another.
int epoll_of(struct ev_loop* loop) {
  const std::unique_ptr<struct ev_loop, void (*)(struct ev_loop*)> outer(
      ev_loop_new(unsigned{EVBACKEND_POLL} | EVFLAG_NOENV | EVFLAG_NOSIGMASK), ev_loop_destroy);
  if (!outer) throw std::bad_alloc();
  ev_embed embedding{};
  ev_embed_init(&embedding, nullptr, loop);
  ev_embed_start(outer.get(), &embedding);
  ev_embed_stop(outer.get(), &embedding);
  return embedding.io.fd;
}

}  // namespace

Deadline now() {
  return std::chrono::steady_clock::now() - stopped_time.load();
}

void with_clock_stopped(const Task& task) {
  const Deadline before = now();
  task();
  stopped_time = stopped_time.load() + (now() - before);
}

struct EventLoop::Parts : Events {
  void wait() {
    // Not by libev's own interval, which also sleeps while a socket has more to read.
    if (gathering > Seconds()) {
      ev_run(loop, EVRUN_NOWAIT);
      if (!ready.empty() || !expired.empty()) return;
      std::this_thread::sleep_for(gathering);
    }
    ev_run(loop, EVRUN_ONCE);
  }

  // Deadlines come last, so that a stall of this process blames no host whose reply has come. A
  // wait that SIGSTOP has cut short reports no descriptor, hence the second look.
  void poll(bool may_wait) {
    if (may_wait && ready.empty()) {
      wait();
    } else {
      ev_run(loop, EVRUN_NOWAIT);
    }
    if (!expired.empty()) {
      ev_run(loop, EVRUN_NOWAIT);
      std::move(expired.begin(), expired.end(), std::back_inserter(ready));
      expired.clear();
    }
    left_of_poll = ready.size();
    may_extend = true;
  }

  // Runs one of the events of the last poll, or else polls.
  void turn(bool may_wait) {
    if (left_of_poll == 0) return poll(may_wait);
    const std::shared_ptr<Event> event = std::move(ready.front());
    ready.pop_front();
    --left_of_poll;
    event->happen();
    // Most events are followed by one `soon`, which is not worth a poll.
    if (left_of_poll == 0 && std::exchange(may_extend, false)) left_of_poll = ready.size();
  }

  Seconds gathering{};
  size_t left_of_poll = 0;
  bool may_extend = false;
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  ev_io mail{};
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {
  parts_->loop = ev_loop_new(unsigned{EVBACKEND_EPOLL} | EVFLAG_NOENV | EVFLAG_NOSIGMASK);
  if (parts_->loop == nullptr) throw std::system_error(errno, std::generic_category(), "epoll");
  ev_set_userdata(parts_->loop, static_cast<Events*>(parts_.get()));
  const auto take_mail = [](struct ev_loop* loop, ev_io*, int) {
    auto& parts = static_cast<Parts&>(*static_cast<Events*>(ev_userdata(loop)));
    for (Task& task : parts.mailbox->take())
      parts.ready.push_back(std::make_shared<PostedTask>(std::move(task)));
  };
  ev_io_init(&parts_->mail, take_mail, parts_->mailbox->descriptor(), EV_READ);
  ev_io_start(parts_->loop, &parts_->mail);
}

EventLoop::~EventLoop() {
  parts_->mailbox->abandon();
  while (!parts_->ready.empty()) std::exchange(parts_->ready, {});
  ev_loop_destroy(parts_->loop);
}

void EventLoop::run_until(const std::function<bool()>& finished) {
  while (!finished()) parts_->turn(true);
}

void EventLoop::run_ready() {
  while (parts_->left_of_poll > 0) parts_->turn(false);
  for (parts_->turn(false); !parts_->ready.empty();) parts_->turn(false);
}

void EventLoop::gather_for(Seconds pause) {
  parts_->gathering = pause;
}

void EventLoop::post(Task task) {
  parts_->mailbox->post(std::move(task));
}

std::function<void(Task)> EventLoop::poster() const {
  return [mailbox = parts_->mailbox](Task task) { mailbox->post(std::move(task)); };
}

int EventLoop::descriptor() {
  if (!parts_->doorbell) {
    parts_->doorbell.emplace(epoll_of(parts_->loop));
    ask_for_turn();  // The kernel has not learned of the mailbox yet.
  }
  return parts_->doorbell->descriptor();
}

void EventLoop::run_once() {
  if (parts_->left_of_poll == 0) parts_->poll(false);
  while (parts_->left_of_poll > 0) parts_->turn(false);
  // The kernel learns of new waits only in a poll.
  const Deadline polled = now();
  parts_->poll(false);
  Doorbell& doorbell = parts_->doorbell.value();
  parts_->ready.empty() ? doorbell.ring_for_next(polled) : doorbell.ring_at_once(polled);
}

void EventLoop::ask_for_turn() {
  if (parts_->doorbell) parts_->doorbell->ring_at_once(now());
}

void EventLoop::run_aside(Task work, Task done) {
  parts_->mailbox->run_aside(std::move(work), std::move(done));
}

struct Timer::Parts final : Event {
  explicit Parts(Events& owner) : events(owner) {
    ev_timer_init(&timer, queue_event<&Events::expired>, 0, 0);
    timer.data = static_cast<Event*>(this);
  }

  // Most deadlines are cancelled or put off before they come. So a wait is left running, and what
  // is due is decided when it ends.
  void wait() {
    if (ev_is_active(&timer) && wait_ends <= due) return;
    wait_ends = due;
    ev_timer_stop(events.loop, &timer);
    ev_timer_set(&timer, Seconds(due - now()).count(), 0);
    ev_timer_start(events.loop, &timer);
    if (events.doorbell) events.doorbell->expect(due);
  }

  void happen() override {
    if (!task) return;
    due == Deadline() || due <= now() ? std::exchange(task, nullptr)() : wait();
  }

  Events& events;
  Task task;
  Deadline due;
  Deadline wait_ends;
  ev_timer timer{};
};

Timer::Timer(EventLoop& loop) : parts_(std::make_shared<Parts>(*loop.parts_)) {}

Timer::~Timer() {
  cancel();
  ev_timer_stop(parts_->events.loop, &parts_->timer);
}

void Timer::at(Deadline when, Task task) {
  parts_->task = std::move(task);
  parts_->due = when;
  if (when != Deadline()) return parts_->wait();
  parts_->events.ready.push_back(parts_);
}

void Timer::cancel() {
  parts_->task = nullptr;
}

struct Readiness::Parts final : Event {
  Parts(struct ev_loop* owner, int descriptor, Task task) : loop(owner), on_ready(std::move(task)) {
    ev_io_init(&reading, queue_event_once, descriptor, EV_READ);
    ev_io_init(&writing, queue_event_once, descriptor, EV_WRITE);
    reading.data = writing.data = static_cast<Event*>(this);
  }

  void happen() override {
    if (!has_ended) on_ready();
  }

  struct ev_loop* loop;
  bool has_ended = false;
  Task on_ready;
  ev_io reading{};
  ev_io writing{};
};

Readiness::Readiness(EventLoop& loop, int descriptor, Task on_ready)
    : parts_(std::make_shared<Parts>(loop.parts_->loop, descriptor, std::move(on_ready))) {
  const int flags = fcntl(descriptor, F_GETFL);
  if (flags < 0) throw std::system_error(errno, std::generic_category(), "fcntl");
  if ((flags & O_NONBLOCK) == 0) fcntl(descriptor, F_SETFL, flags | O_NONBLOCK);
}

Readiness::~Readiness() {
  parts_->has_ended = true;
  ev_io_stop(parts_->loop, &parts_->reading);
  ev_io_stop(parts_->loop, &parts_->writing);
}

void Readiness::await_readable() {
  ev_io_start(parts_->loop, &parts_->reading);
}

void Readiness::await_writable() {
  ev_io_start(parts_->loop, &parts_->writing);
}

struct SignalWatch::Parts {
  struct Signal final : Event {
    void happen() override {
      if (ev_is_active(&watcher)) task(watcher.signum);
    }

    std::function<void(int)> task;
    ev_signal watcher{};
  };

  struct ev_loop* loop = nullptr;
  std::vector<std::shared_ptr<Signal>> signals;
};

SignalWatch::SignalWatch(EventLoop& loop, std::initializer_list<int> signals,
                         const std::function<void(int)>& task)
    : parts_(std::make_unique<Parts>()) {
  parts_->loop = loop.parts_->loop;
  for (const int number : signals) {
    Parts::Signal& signal = *parts_->signals.emplace_back(std::make_shared<Parts::Signal>());
    signal.task = task;
    ev_signal_init(&signal.watcher, queue_event<>, number);
    signal.watcher.data = static_cast<Event*>(&signal);
    ev_signal_start(parts_->loop, &signal.watcher);
    // A signal has to end the wait at a prompt.
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    action.sa_flags &= ~SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

SignalWatch::~SignalWatch() {
  for (const auto& signal : parts_->signals) ev_signal_stop(parts_->loop, &signal->watcher);
}

}  // namespace gpusonde
