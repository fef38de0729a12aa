// Work that is done once in each boot and then daily, in a run that has time for it.
#pragma once

#include "plugin.hpp"

namespace nvidia::smi {

class Chore {
 public:
  static constexpr double kDaySeconds = 86400;

  // `entry` is the chore's own in the memo.
  Chore(const Step& step, Entry& entry, double life_seconds = kDaySeconds)
      : step_(step), entry_(entry), life_seconds_(life_seconds) {}

  bool is_due() const { return !is_fresh(entry_, step_, life_seconds_); }
  // Whether what it learned last is too old to go on with, or there is nothing.
  bool is_overdue() const { return !is_fresh(entry_, step_, life_seconds_ + kDaySeconds); }

  // For Step::ask(). It goes ahead of routine work only after a run has had no time for it.
  unsigned flags() const {
    return entry_.has("put-off") && is_overdue() ? GPUSONDE_ASK_OVERDUE : GPUSONDE_ASK_LAST;
  }

  // One that went ahead in vain steps back, lest it shut out the routine work in every run.
  void put_off() { entry_.set_flag("put-off", flags() != GPUSONDE_ASK_OVERDUE); }
  void finish() {
    entry_.set_flag("put-off", false);
    stamp(entry_, step_);
  }

 private:
  const Step& step_;
  Entry& entry_;
  double life_seconds_;
};

}  // namespace nvidia::smi
