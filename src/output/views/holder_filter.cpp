#include "output/views/holder_filter.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpusonde::views {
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
    const bool has_unknown_holders = card.presence != Presence::kListed && card.holders.empty();
    const bool is_reserved =
        job.empty() && std::ranges::count(card.bookings, user, &Booking::user) > 0;
    return !has_unknown_holders && !is_reserved && std::ranges::none_of(card.holders, may_be_it);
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

std::string HolderFilter::holds_nothing_line() const {
  return "No process" + (user.empty() ? "" : " of " + in_quotes(user)) +
         (job.empty() ? "" : " in job " + in_quotes(job)) + " was seen on a GPU.\n";
}

}  // namespace gpusonde::views
