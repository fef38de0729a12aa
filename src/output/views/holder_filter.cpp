#include "output/views/holder_filter.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpusonde::views {
namespace {

bool has_unknown_holders(const Device& card) {
  return card.presence != Presence::kListed && card.holders.empty();
}

}  // namespace

bool are_processes_known(const Result& result) {
  return result.failure() == nullptr &&
         std::ranges::none_of(result.collections, [](const Collection& one) {
           return one.manifest->subject == SubjectKind::kProcess && one.has_failed();
         });
}

void HolderFilter::keep_cards(std::vector<Device>& cards) const {
  if (!is_set()) return;
  const auto may_be_it = [&](const Holder& one) {
    return (user.empty() || may_be_user(one.user, user)) &&
           (job.empty() || names_job(job, one.job));
  };
  std::erase_if(cards, [&](const Device& card) {
    const bool is_reserved =
        job.empty() && std::ranges::count(card.bookings, user, &Booking::user) > 0;
    return !has_unknown_holders(card) && !is_reserved &&
           std::ranges::none_of(card.holders, may_be_it);
  });
}

std::vector<Result> HolderFilter::narrowed(const Results& results) const {
  std::vector<Result> copies;
  for (const Result* result : results) {
    std::vector<Device> cards = devices_of(*result);
    keep_cards(cards);
    if (cards.empty() && are_processes_known(*result)) continue;
    copies.emplace_back(*result).served_devices = std::move(cards);
  }
  return copies;
}

std::string HolderFilter::remarks_on(const std::vector<Result>& narrowed) const {
  bool has_own = false;
  bool has_doubtful = false;
  for (const Result& result : narrowed) {
    has_doubtful = has_doubtful || !are_processes_known(result);
    for (const Device& card : devices_of(result))
      (has_unknown_holders(card) ? has_doubtful : has_own) = true;
  }
  return (has_own ? "" : holds_nothing_line()) +
         (has_doubtful ? "Cards and hosts whose processes are not known are shown too.\n" : "");
}

std::string HolderFilter::holds_nothing_line() const {
  return "No process" + (user.empty() ? "" : " of " + in_quotes(user)) +
         (job.empty() ? "" : " in job " + in_quotes(job)) + " was seen on a GPU.\n";
}

}  // namespace gpusonde::views
