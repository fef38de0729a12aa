// How long each request of a run may take, and when a late one has hung. docs/ssh.md has the rules.
#pragma once

#include "remote/transport.hpp"

namespace gpusonde {

inline constexpr int kKilled = 137;  // The exit code of a request that has had its limit.
inline constexpr Seconds kTimeBetweenLooks{0.25};  // At a process that was left behind.

class Patience {
 public:
  // `timeout` is a run's whole time, of which a deadline may leave less.
  explicit Patience(Seconds timeout) : timeout_(timeout) {}

  Seconds timeout() const { return timeout_; }
  Pace pace() const { return pace_; }
  void expect(Seconds slowest) { expected_ = slowest; }
  void start_run();
  void note_done(const Request& request, Seconds took);
  void note_killed(Seconds took) { spent_on_killed_ += took; }

  bool is_worth_starting(const Request& request, Seconds left) const;
  // After how many whole seconds the target is to kill it.
  Seconds limit_for(const Request& request, Seconds left) const;
  // Whether a request that has run this long by itself has hung, and is not only slow.
  bool is_hung_after(Seconds own_time) const;
  // From its start: when a process that is still there counts as stuck.
  Seconds time_until_stuck(Seconds limit) const;
  // How long before the deadline the host is asked for a sign of life.
  static Seconds time_for_ping(Seconds left);

 private:
  Seconds usual_time() const;

  Seconds timeout_;
  Seconds expected_{};
  Pace pace_;
  Seconds spent_on_killed_{};
};

}  // namespace gpusonde
