#include "remote/patience.hpp"

#include <algorithm>
#include <cmath>

namespace gpusonde {
namespace {

constexpr double kMarginOverUsualTime = 1.5;
constexpr double kStartsOnQuickHost = 6;  // As many as a first run takes.
constexpr Seconds kTimeToDie{2};
constexpr Seconds kLongestPing{3};

Seconds rounded_up(Seconds time) {
  return Seconds(std::ceil(std::max(time.count(), 0.0)));
}

}  // namespace

void Patience::start_run() {
  pace_ = {};
  spent_on_killed_ = {};
}

void Patience::note_done(const Request& request, Seconds took) {
  if (!request.pattern->may_hang || request.pattern->reads_files) return;
  pace_.quickest = pace_.quickest == Seconds() ? took : std::min(pace_.quickest, took);
  if (request.is_routine) pace_.slowest = std::max(pace_.slowest, took);
}

// What this host has shown that it needs, with a margin.
Seconds Patience::usual_time() const {
  return std::min(kMarginOverUsualTime * std::max(expected_, pace_.slowest), 0.9 * timeout_);
}

bool Patience::is_worth_starting(const Request& request, Seconds left) const {
  if (!request.pattern->may_hang || request.pattern->reads_files) return left > Seconds();
  return left > (request.needs_quick_host ? kStartsOnQuickHost * expected_ : pace_.quickest);
}

Seconds Patience::limit_for(const Request& request, Seconds left) const {
  // The client's deadline decides, and the target's only clears away what was left running.
  const Seconds to_the_end = rounded_up(left) + Seconds(1);
  // What is sent first, such as a slow journal, is cut off in time for the rest to be asked.
  if (!request.pattern->may_hang)
    return std::min(to_the_end, rounded_up(timeout_ / 4) + Seconds(1));
  const Seconds brief = rounded_up(std::max(timeout_ / 3, usual_time()));
  return request.is_brief && brief < left ? brief : to_the_end;
}

bool Patience::is_hung_after(Seconds own_time) const {
  // A run's first start has had all the time there is, so the margin may be out of its reach.
  const bool is_first = pace_.quickest == Seconds();
  const Seconds usual = is_first ? std::min(usual_time(), expected_ + Seconds(1)) : usual_time();
  return own_time >= std::max(timeout_ / 3, usual) && own_time + spent_on_killed_ >= timeout_ / 2;
}

Seconds Patience::time_until_stuck(Seconds limit) const {
  return std::max({limit + kTimeToDie, timeout_ / 2, usual_time()});
}

Seconds Patience::time_for_ping(Seconds left) {
  return std::clamp(left / 4, Seconds(), kLongestPing);
}

}  // namespace gpusonde
