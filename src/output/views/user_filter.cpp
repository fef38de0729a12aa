#include "output/views/user_filter.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpusonde::views {
bool are_processes_known(const Result& result) {
  return result.failure() == nullptr &&
         std::ranges::none_of(result.collections, [](const Collection& one) {
           return one.manifest->subject == SubjectKind::kProcess && one.has_failed();
         });
}

void keep_cards_of(const std::string& user, std::vector<Device>& cards) {
  std::erase_if(cards, [&](const Device& card) {
    const auto may_be_theirs = [&](const Holder& one) { return may_be_user(one.user, user); };
    const bool has_unknown_holders = card.presence != Presence::kListed && card.holders.empty();
    return !has_unknown_holders && std::ranges::count(card.bookings, user, &Booking::user) == 0 &&
           std::ranges::none_of(card.holders, may_be_theirs);
  });
}

std::vector<Result> narrowed_to_user(const Results& results, const std::string& user) {
  std::vector<Result> narrowed;
  for (const Result* result : results) {
    std::vector<Device> cards = devices_of(*result);
    keep_cards_of(user, cards);
    if (cards.empty() && are_processes_known(*result)) continue;
    narrowed.emplace_back(*result).served_devices = std::move(cards);
  }
  return narrowed;
}

std::string holds_nothing_line(const std::string& user) {
  return "No process of " + in_quotes(user) + " was seen on a GPU.\n";
}

}  // namespace gpusonde::views
