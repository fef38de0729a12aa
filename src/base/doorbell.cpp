#include "base/doorbell.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <system_error>

namespace gpusonde {

Doorbell::Doorbell(int inner)
    : outer_(epoll_create1(EPOLL_CLOEXEC)), clock_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  for (const int watched : {inner, clock_.get()}) {
    epoll_event interest{EPOLLIN, {}};
    if (!outer_ || !clock_ || epoll_ctl(outer_.get(), EPOLL_CTL_ADD, watched, &interest) != 0)
      throw std::system_error(errno, std::generic_category(), "Cannot open a descriptor to poll");
  }
}

void Doorbell::ring_at_once(Deadline handled) {
  forget_before(handled);
  ring_at(Deadline(std::chrono::nanoseconds(1)));  // Zero would stop the clock.
}

void Doorbell::ring_for_next(Deadline handled) {
  forget_before(handled);
  ring_at(moments_.empty() ? Deadline::max() : moments_.top());
}

void Doorbell::forget_before(Deadline handled) {
  while (!moments_.empty() && moments_.top() < handled) moments_.pop();
}

void Doorbell::ring_at(Deadline next) {
  if (std::exchange(rings_at_, next) == next) return;
  itimerspec setting{};
  if (next != Deadline::max()) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(next);
    setting.it_value = {seconds.time_since_epoch().count(), (next - seconds).count()};
  }
  timerfd_settime(clock_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace gpusonde
