#include "server/reservations/allocator.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/text.hpp"

namespace gpusonde::reservations {
namespace {

// A card has a little less than it is sold with: an RTX 4090 has 24,564 MiB.
bool holds_memory(std::optional<double> has_mib, double wanted_mib) {
  return has_mib.value_or(wanted_mib) >= 0.99 * wanted_mib;
}

bool suits(const Wish& wish, const PoolCard& card) {
  return holds_memory(card.memory_mib, wish.min_memory_mib) &&
         (wish.count == 1 || !card.is_one_per_job) &&
         (wish.model.empty() || card.lower_model.find(wish.model) != std::string::npos) &&
         (wish.gpus.empty() || std::ranges::count(wish.gpus, card.id) > 0);
}

// The largest sum of weights at one time in the span.
template <typename Weigh>
double peak_of(ReservationList list, Span span, Weigh weigh) {
  std::vector<std::pair<Time, double>> steps;
  for (const Reservation* one : list) {
    const double weight = one->span.overlaps(span) ? weigh(*one) : 0;
    if (weight > 0)
      steps.insert(steps.end(), {{one->span.from, weight}, {one->span.until, -weight}});
  }
  std::ranges::sort(steps);
  double sum = 0;
  double peak = 0;
  for (const auto& [time, change] : steps) peak = std::max(peak, sum += change);
  return peak;
}

uint64_t bit_of(const PoolCard& card) {
  const double index = card.index.value_or(-1);
  return index >= 0 && index < 64 ? uint64_t{1} << static_cast<unsigned>(index) : 0;
}

struct Candidate {
  const PoolCard* card;
  int in_use;    // 1 if it has a process without a reservation.
  int crowding;  // Of its sharers. Lower is better, so it is negative for packing.
};

// Lower is better: the cards in use, the pairs without a link, crowding, and the room on the host.
using Rank = std::tuple<int, int, int, int>;

// No choice of that many among them has a lower rank.
Rank least_rank(std::span<const Candidate> cards, int count, int room) {
  int unused = 0;
  int least_crowding = cards[0].crowding;
  int most_links = 0;
  for (const Candidate& one : cards) {
    unused += 1 - one.in_use;
    least_crowding = std::min(least_crowding, one.crowding);
    most_links = std::max(most_links, std::popcount(one.card->links));
  }
  return {std::max(0, count - unused), count * std::max(0, count - 1 - most_links) / 2,
          count * least_crowding, room};
}

// Puts those first that go best with the first one, and gives their pairs without a link.
int gather_linked(std::span<Candidate> cards, size_t count) {
  uint64_t chosen = bit_of(*cards[0].card);
  int unlinked = 0;
  for (size_t taken = 1; taken < count; ++taken) {
    const auto links = [&](const Candidate& one) {
      return std::popcount(one.card->links & chosen);
    };
    const auto rest = cards.subspan(taken);
    std::iter_swap(rest.begin(), std::ranges::min_element(rest, {}, [&](const Candidate& one) {
                     return std::tuple(one.in_use, -links(one), one.crowding, one.card);
                   }));
    unlinked += static_cast<int>(taken) - links(rest[0]);
    chosen |= bit_of(*rest[0].card);
  }
  return unlinked;
}

}  // namespace

bool is_neutral(const std::string& user, const ReservationSettings& settings) {
  return user == "?" || matches_patterns(settings.neutral_users, user);
}

// The best so far.
struct Allocator::Choice {
  const PoolHost* host = nullptr;
  Rank rank;
  std::vector<Candidate> cards;
  std::vector<Candidate> scratch;
};

std::vector<const PoolHost*> Allocator::hosts() const {
  std::vector<const PoolHost*> hosts;
  if (const PoolHost* named = pool_.find(request_.wish.host)) hosts.push_back(named);
  if (!request_.wish.host.empty()) return hosts;
  hosts.reserve(pool_.hosts().size());
  for (const auto& [name, host] : pool_.hosts()) hosts.push_back(&host);
  return hosts;
}

bool Allocator::matches(const PoolCard& card) const {
  return suits(request_.wish, card);
}

bool Allocator::has_match_for(const Wish& wish) const {
  return std::ranges::any_of(hosts(), [&](const PoolHost* host) {
    return std::ranges::any_of(host->cards,
                               [&](const PoolCard& card) { return suits(wish, card); });
  });
}

bool Allocator::has_unbooked_use(const PoolCard& card) const {
  const Wish& wish = request_.wish;
  return std::ranges::any_of(card.users, [&](const std::string& user) {
    const auto covers_it = [&](const Reservation* one) {
      return one->state != State::kWaiting && one->span.contains(now_) &&
             (one->user == user || is_neutral(user, settings_));
    };
    const bool is_welcome = user == request_.user && (wish.is_shared || !wish.gpus.empty());
    return !is_welcome && std::ranges::none_of(calendar_.on_card(card.key), covers_it);
  });
}

Obstacle Allocator::obstacle_in_calendar(CardKey key, std::optional<double> memory_mib,
                                         Span span) const {
  const ReservationList list = calendar_.on_card(key);
  const auto counts = [&](const Reservation& one) {
    return &one != &request_ && (one.state != State::kWaiting || !passes_queue_);
  };
  Obstacle obstacle = Obstacle::kNone;
  bool can_share = request_.wish.is_shared;
  for (const Reservation* one : list) {
    if (!counts(*one) || !one->span.overlaps(span)) continue;
    if (obstacle != Obstacle::kReserved)
      obstacle = one->state == State::kWaiting ? Obstacle::kQueued : Obstacle::kReserved;
    can_share = can_share && one->wish.is_shared && one->user != request_.user;
  }
  if (obstacle == Obstacle::kNone || !can_share) return obstacle;
  const double sharers =
      peak_of(list, span, [&](const Reservation& one) { return counts(one) ? 1 : 0; });
  const double claimed_mib =
      request_.wish.min_memory_mib + peak_of(list, span, [&](const Reservation& one) {
        return counts(one) ? one.wish.min_memory_mib : 0;
      });
  const bool has_room = sharers < static_cast<double>(settings_.most_sharers) &&
                        holds_memory(memory_mib, claimed_mib);
  return has_room ? Obstacle::kNone : obstacle;
}

Obstacle Allocator::obstacle(const PoolCard& card, Span span, bool is_sure) const {
  const Wish& wish = request_.wish;
  if (!pool_.is_well(card)) return Obstacle::kNotWell;
  if (wish.is_shared && card.takes_one_process) return Obstacle::kNotShareable;
  if (const Obstacle booked = obstacle_in_calendar(card.key, card.memory_mib, span);
      booked != Obstacle::kNone)
    return booked;
  const bool is_in_use = ((is_sure || span.from < now_ + kUnbookedUse) && has_unbooked_use(card)) ||
                         (span.from <= now_ && !card.users.empty() &&
                          !holds_memory(card.free_memory_mib, wish.min_memory_mib));
  return is_in_use ? Obstacle::kInUse : Obstacle::kNone;
}

size_t Allocator::held_by_user(Span span, const std::string* host) const {
  const ReservationList list =
      host == nullptr ? calendar_.of_user(request_.user) : calendar_.on_host(*host);
  return static_cast<size_t>(peak_of(list, span, [&](const Reservation& one) {
    const bool is_yielding = one.state == State::kWaiting && request_.state != State::kWaiting;
    const bool counts = &one != &request_ && one.user == request_.user && !is_yielding;
    return counts ? static_cast<double>(one.place.cards.size()) : 0;
  }));
}

bool Allocator::is_in_quota(Span span) const {
  const size_t most = settings_.most_per_user;
  return most == 0 || held_by_user(span) + request_.wish.count <= most;
}

bool Allocator::is_in_host_quota(const std::string& host, Span span) const {
  const size_t most = settings_.most_per_user_and_host;
  return most == 0 || held_by_user(span, &host) + request_.wish.count <= most;
}

// Takes the host's best cards, if they are better than those chosen so far.
void Allocator::choose(const PoolHost& host, Span span, bool is_sure, Choice& choice) const {
  const size_t count = request_.wish.count;
  const int sign = settings_.packs ? -1 : 1;
  std::vector<Candidate>& cards = choice.scratch;
  cards.clear();
  for (const PoolCard& card : host.cards) {
    if (!matches(card) || obstacle(card, span, is_sure) != Obstacle::kNone) continue;
    const auto overlaps = [&](const Reservation* one) { return one->span.overlaps(span); };
    const auto sharers =
        request_.wish.is_shared ? std::ranges::count_if(calendar_.on_card(card.key), overlaps) : 0;
    cards.push_back({&card, has_unbooked_use(card) ? 1 : 0, sign * static_cast<int>(sharers)});
  }
  if (cards.size() < count) return;
  const int room = -sign * static_cast<int>(cards.size());
  const Rank least = least_rank(cards, static_cast<int>(count), room);
  const auto could_win = [&] { return choice.host == nullptr || least < choice.rank; };
  if (!could_win() || !is_in_host_quota(host.name, span)) return;

  for (const PoolCard& first : host.cards) {
    if (!could_win()) return;
    const auto seed = std::ranges::find(cards, &first, &Candidate::card);
    if (seed == cards.end()) continue;
    std::iter_swap(cards.begin(), seed);
    // One job cannot mix vendors.
    const auto like_end = std::partition(cards.begin() + 1, cards.end(), [&](const Candidate& one) {
      return one.card->selector == first.selector;
    });
    const std::span like(cards.begin(), like_end);
    if (like.size() < count) continue;
    Rank rank(0, gather_linked(like, count), 0, room);
    for (const Candidate& one : like.first(count)) {
      std::get<0>(rank) += one.in_use;
      std::get<2>(rank) += one.crowding;
    }
    if (choice.host == nullptr || rank < choice.rank) {
      choice.host = &host;
      choice.rank = rank;
      choice.cards.assign(like.begin(), like.begin() + static_cast<ptrdiff_t>(count));
    }
  }
}

std::optional<Placement> Allocator::place(Span span) const {
  if (span.until - span.from > settings_.longest || !is_in_quota(span)) return std::nullopt;
  Choice choice;
  const auto count = static_cast<int>(request_.wish.count);
  const int most_crowding =
      request_.wish.is_shared ? count * (static_cast<int>(settings_.most_sharers) - 1) : 0;
  const Rank exact_fit(0, 0, -most_crowding, count);  // When packing, nothing can beat it.
  for (const PoolHost* host : hosts()) {
    choose(*host, span, false, choice);
    if (settings_.packs && choice.host != nullptr && choice.rank <= exact_fit) break;
  }
  if (choice.host == nullptr) return std::nullopt;
  std::ranges::sort(choice.cards, {}, &Candidate::card);
  Placement place{choice.host->name, choice.host->destination, choice.cards[0].card->selector, {}};
  for (const Candidate& one : choice.cards)
    place.cards.push_back({one.card->id, one.card->model, one.card->index, one.card->selected_as,
                           one.card->partition});
  return place;
}

// Cards come free only when a reservation ends, so those are the times to try.
std::optional<Time> Allocator::earliest(Span span, bool is_sure) const {
  const auto length = span.until - span.from;
  if (length > settings_.longest) return std::nullopt;
  std::vector<Time> common{span.from, now_ + kUnbookedUse};
  for (const Reservation* own : calendar_.of_user(request_.user)) {
    if (settings_.most_per_user > 0) common.push_back(own->span.until);
  }
  std::map<Time, bool> quota_allows;
  std::optional<Time> best;
  Choice choice;
  std::vector<Time> starts;
  for (const PoolHost* host : hosts()) {
    starts = common;
    for (const Reservation* one : calendar_.on_host(host->name)) starts.push_back(one->span.until);
    std::erase_if(starts,
                  [&](Time start) { return start < span.from || (best && start >= *best); });
    std::ranges::sort(starts);
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    for (const Time start : starts) {
      const Span tried{start, start + length};
      const auto [allows, is_new] = quota_allows.try_emplace(start);
      if (is_new) allows->second = is_in_quota(tried);
      choice.host = nullptr;
      if (allows->second) choose(*host, tried, is_sure, choice);
      if (choice.host == nullptr) continue;
      best = start;
      break;
    }
  }
  return best;
}

std::string Allocator::against_extension(Time until) const {
  const Span added{request_.span.until, until};
  if (until - request_.span.from > settings_.longest)
    return "it would last longer than server:reservations:max-duration allows";
  if (!is_in_quota(added) || !is_in_host_quota(request_.place.host, added))
    return request_.user + " would have more GPUs than the quota allows";
  const PoolHost* host = pool_.find(request_.place.host);
  for (const GrantedCard& granted : request_.place.cards) {
    const PoolCard* card = host == nullptr ? nullptr : host->find(granted.id);
    const Obstacle booked = obstacle_in_calendar(
        key_of_card(granted.id), card == nullptr ? std::nullopt : card->memory_mib, added);
    if (booked != Obstacle::kNone)
      return booked == Obstacle::kQueued ? "someone waits for its cards"
                                         : "its cards are reserved after it";
  }
  return {};
}

}  // namespace gpusonde::reservations
