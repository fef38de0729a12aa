#pragma once

#include <algorithm>
#include <list>
#include <utility>

#include "base/event_loop.hpp"

namespace gpusonde {

// Lets a limited number in at a time, in the order of their coming.
class Gate {
 public:
  explicit Gate(size_t capacity) : free_(capacity) {}

  // The task runs as soon as there is room, which may be now.
  void enter(const void* owner, Task task) {
    if (free_ == 0) {
      waiting_.emplace_back(owner, std::move(task));
      return;
    }
    --free_;
    task();
  }

  // For one that is still waiting.
  void withdraw(const void* owner) {
    waiting_.erase(std::find_if(waiting_.begin(), waiting_.end(),
                                [&](const auto& one) { return one.first == owner; }));
  }

  void leave() {
    if (waiting_.empty()) {
      ++free_;
      return;
    }
    const Task next = std::move(waiting_.front().second);
    waiting_.pop_front();
    next();
  }

 private:
  size_t free_;
  std::list<std::pair<const void*, Task>> waiting_;
};

}  // namespace gpusonde
