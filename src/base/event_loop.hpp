// The one thread that all connections share. Only event_loop.cpp includes libev.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>

#include "base/time.hpp"

namespace gpusonde {

using Task = std::function<void()>;

// The clock of all deadlines.
Deadline now();

inline Deadline deadline_in(Seconds delay) {
  return now() + std::chrono::duration_cast<Deadline::duration>(delay);
}

// That clock stands still during the task, so that no host times out while a person types.
void with_clock_stopped(const Task& task);

class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  // Handles events until `finished` says so.
  void run_until(const std::function<bool()>& finished);
  // Handles what is ready now.
  void run_ready();
  // Whenever run_until() has nothing to do, it sleeps this long before it looks again. Events that
  // trickle in are then handled many at a time, for less CPU.
  void gather_for(Seconds pause);

  // Runs the task on the loop, soon. May be called from any thread.
  void post(Task task);
  // As post(), for a thread that may outlive the loop. A later task is dropped.
  std::function<void(Task)> poster() const;

  // For another program's loop. The descriptor is readable when run_once() has something to do.
  // Ask for it before any timer is set.
  int descriptor();
  void run_once();
  // To follow whatever starts a wait or a timer outside run_once().
  void ask_for_turn();

  // For calls that block, such as name lookups: `work` runs on another thread, with all signals
  // blocked, and then `done` on the loop. Nothing waits for work that outlives the loop.
  void run_aside(Task work, Task done);

  // Where the steps of a run are told, for -v. By default, nowhere.
  std::function<void(const std::string& host, const std::string& step)> tracer;
  bool is_traced() const { return tracer != nullptr; }
  void trace(const std::string& host, const std::string& step) const {
    if (tracer) tracer(host, step);
  }

 private:
  friend class Timer;
  friend class Readiness;
  friend class SignalWatch;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// No task of the classes below runs after its object is cancelled or destroyed, and a task may
// destroy its object.

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  // Replaces what was set before.
  void at(Deadline when, Task task);
  void soon(Task task) { at(Deadline(), std::move(task)); }
  void cancel();

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

// Waits on a descriptor that someone else owns, and makes it non-blocking. Destroy it as soon as
// that is closed.
class Readiness {
 public:
  Readiness(EventLoop& loop, int descriptor, Task on_ready);
  ~Readiness();

  // Each calls on_ready once, when the descriptor is ready or has failed.
  void await_readable();
  void await_writable();

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

// For programs only: the library leaves signals alone.
class SignalWatch {
 public:
  SignalWatch(EventLoop& loop, std::initializer_list<int> signals,
              const std::function<void(int)>& task);
  ~SignalWatch();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gpusonde
