#pragma once

#include <list>
#include <utility>

#include "base/event_loop.hpp"

namespace gpusonde {

// Lets a limited number in at a time, in the order of their coming.
class Gate {
 public:
  explicit Gate(size_t capacity) : free_(capacity) {}

  // The task runs as soon as there is room, which may be now.
  void enter(Task task) {
    if (free_ == 0) return waiting_.push_back(std::move(task));
    --free_;
    task();
  }

  void leave() {
    if (waiting_.empty()) {
      ++free_;
      return;
    }
    const Task next = std::move(waiting_.front());
    waiting_.pop_front();
    next();
  }

 private:
  size_t free_;
  std::list<Task> waiting_;
};

}  // namespace gpusonde
