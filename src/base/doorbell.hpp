// One descriptor for another program to poll. It is readable while an inner descriptor is, and when
// one of the event loop's timers is due.
#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace gpusonde {

class Doorbell {
 public:
  explicit Doorbell(int inner);

  int descriptor() const { return outer_.get(); }

  void expect(Deadline moment) { moments_.push(moment); }
  // Both forget the moments before `handled`, which a poll has seen or is about to.
  void ring_at_once(Deadline handled);
  void ring_for_next(Deadline handled);

 private:
  void forget_before(Deadline handled);
  void ring_at(Deadline next);

  Descriptor outer_;
  Descriptor clock_;
  Deadline rings_at_ = Deadline::max();
  std::priority_queue<Deadline, std::vector<Deadline>, std::greater<>> moments_;
};

}  // namespace gpusonde
