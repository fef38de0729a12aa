// Routine work that takes turns with other such work, on a host too slow for all of it in one run.
#pragma once

#include "plugin.hpp"

namespace nvidia::smi {

class AlternatingWork {
 public:
  // `entry` is its own in the memo. It stays empty on a quick host, whose state seldom changes.
  AlternatingWork(const Step& step, Entry& entry) : step_(step), entry_(entry) {}

  // For Step::ask().
  unsigned flags() const { return entry_.has("next") ? unsigned{GPUSONDE_ASK_SOON} : 0U; }

  // Returns whether it was left out of this run, and its last turn is recent enough to stand.
  bool end_with(const Reply& reply) {
    const bool went_ahead = entry_.has("next");
    const bool was_left_out = reply.status == GPUSONDE_REPLY_NOT_RUN;
    const bool stands = was_left_out && is_fresh(entry_, step_, kStandsSeconds);
    entry_.set_flag("next", was_left_out && !went_ahead);
    if (reply.done() && reply.exit_code == 0 && (went_ahead || is_of_this_boot(entry_, step_))) {
      stamp(entry_, step_);
    } else if (!was_left_out) {
      entry_ = {};
    }
    return stands;
  }

 private:
  static constexpr double kStandsSeconds = 600;

  const Step& step_;
  Entry& entry_;
};

}  // namespace nvidia::smi
