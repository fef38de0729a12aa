// The allocator, on made-up pools.
#include "server/reservations/allocator.hpp"

#include <gmock/gmock.h>

#include "support/property.hpp"

namespace gpusonde::test {
namespace {

using reservations::Placement;
using reservations::PoolCard;
using reservations::PoolHost;
using reservations::Reservation;
using std::chrono::hours;

constexpr Time kNoon{std::chrono::seconds(1'800'000'000)};

PoolHost pool_host(const std::string& name, size_t cards, const std::string& model = "a100") {
  PoolHost host;
  host.name = name;
  for (size_t i = 0; i < cards; ++i) {
    PoolCard& card = host.cards.emplace_back();
    card.id = name + "-" + std::to_string(i);
    card.key = reservations::key_of_card(card.id);
    card.model = card.lower_model = model;
    card.index = static_cast<double>(i);
    card.memory_mib = 40'000;
    card.free_memory_mib = 39'400;
    card.is_well = true;
  }
  return host;
}

struct Lab {
  Reservation ask(const std::string& user, size_t count, int from = 0, int length = 2) {
    Reservation request;
    request.id = std::to_string(++requests);
    request.user = user;
    request.wish.count = count;
    request.span = {kNoon + hours(from), kNoon + hours(from + length)};
    request.state = from == 0 ? reservations::State::kActive : reservations::State::kBooked;
    return request;
  }
  reservations::Allocator allocator(const Reservation& request) const {
    return {pool, calendar, settings, kNoon, request};
  }
  // The cards with spaces between them, or nothing.
  std::string grant(Reservation request) {
    const auto place = allocator(request).place(request.span);
    if (!place) return {};
    request.place = *place;
    calendar.add(std::move(request));
    std::string ids;
    for (const auto& card : place->cards) ids += (ids.empty() ? "" : " ") + card.id;
    return ids;
  }

  reservations::Pool pool;
  reservations::Calendar calendar;
  ReservationSettings settings;
  size_t requests = 0;
};

TEST(Allocator, PacksOrSpreads) {
  for (const bool packs : {true, false}) {
    Lab lab;
    lab.settings.packs = packs;
    lab.pool.put(pool_host("a", 4));
    lab.pool.put(pool_host("b", 4));
    EXPECT_EQ(lab.grant(lab.ask("ada", 1)), "a-0");
    EXPECT_EQ(lab.grant(lab.ask("bob", 1)), packs ? "a-1" : "b-0");
    EXPECT_EQ(lab.grant(lab.ask("eve", 4)), packs ? "b-0 b-1 b-2 b-3" : "");
  }
}

TEST(Allocator, ACardHasTheMemoryThatItIsSoldWith) {
  Lab lab;
  lab.pool.put(pool_host("a", 1));
  Reservation request = lab.ask("ada", 1);
  request.wish.min_memory_mib = 41'000;
  EXPECT_EQ(lab.grant(request), "");
  request.wish.min_memory_mib = 40'100;
  EXPECT_EQ(lab.grant(request), "a-0");
}

TEST(Allocator, PrefersLinkedCardsEvenOnALargerHost) {
  Lab lab;
  PoolHost bridged = pool_host("b", 4);
  for (const auto& [card, peer] : {std::pair(0U, 3U), {3U, 0U}, {1U, 2U}, {2U, 1U}})
    bridged.cards[card].links = 1U << peer;
  bridged.cards[3].is_well = false;
  lab.pool.put(pool_host("a", 2));
  lab.pool.put(bridged);
  EXPECT_EQ(lab.grant(lab.ask("ada", 2)), "b-1 b-2");
  EXPECT_EQ(lab.grant(lab.ask("bob", 2)), "a-0 a-1");
}

TEST(Allocator, ABookingForTheNextHourTakesNoCardFromUnderAProcess) {
  Lab lab;
  PoolHost host = pool_host("a", 1);
  host.cards[0].users = {"bob"};
  lab.pool.put(host);
  Reservation soon = lab.ask("ada", 1, 1);
  soon.span.from -= std::chrono::minutes(50);
  EXPECT_EQ(lab.grant(soon), "");
  EXPECT_EQ(lab.allocator(soon).earliest(soon.span, true), std::nullopt);
  Reservation own = lab.ask("bob", 1);
  EXPECT_EQ(lab.grant(own), "");
  own.wish.gpus = {"a-0"};
  EXPECT_EQ(lab.grant(own), "a-0");
  EXPECT_EQ(lab.allocator(soon).earliest(soon.span, true), kNoon + hours(2));
}

TEST(Allocator, ACardUnderTwoNamesIsGrantedOnceAndOnlyIfWellUnderBoth) {
  Lab lab;
  PoolHost alias = pool_host("a", 2);
  lab.pool.put(alias);
  alias.name = "alias";
  alias.cards[1].is_well = false;
  alias.cards[1].sickness = "hot";
  lab.pool.put(alias);
  EXPECT_EQ(lab.grant(lab.ask("ada", 1)), "a-0");
  EXPECT_EQ(lab.grant(lab.ask("bob", 1)), "");
  alias.cards[1].sickness.clear();
  lab.pool.put(alias);
  EXPECT_EQ(lab.grant(lab.ask("bob", 1)), "a-1");
}

TEST(Allocator, GivesNoJobTwoVendorsAndSharesNoCardInExclusiveMode) {
  Lab lab;
  PoolHost host = pool_host("a", 3);
  host.cards[0].selector = "ROCR";
  for (PoolCard& card : host.cards) card.takes_one_process = true;
  lab.pool.put(host);
  Reservation shared = lab.ask("ada", 1);
  shared.wish.is_shared = true;
  EXPECT_EQ(lab.grant(shared), "");
  EXPECT_EQ(lab.grant(lab.ask("ada", 3)), "");
  EXPECT_EQ(lab.grant(lab.ask("ada", 2)), "a-1 a-2");
}

// Counted hour by hour, with none of the allocator's own code.
bool keeps_every_limit(Lab& lab) {
  const auto is_within = [](size_t count, size_t most) { return most == 0 || count <= most; };
  for (Time time = kNoon; time < kNoon + hours(100); time += hours(1)) {
    std::map<std::string, std::vector<const Reservation*>> on_card;
    std::map<std::string, size_t> held;
    for (const auto& [id, one] : lab.calendar.all()) {
      if (one.span.until - one.span.from > lab.settings.longest) return false;
      if (time < one.span.from || time >= one.span.until) continue;
      for (const auto& card : one.place.cards) on_card[card.id].push_back(&one);
      if (!is_within(held[one.user] += one.place.cards.size(), lab.settings.most_per_user) ||
          !is_within(held[one.user + "@" + one.place.host] += one.place.cards.size(),
                     lab.settings.most_per_user_and_host))
        return false;
    }
    for (const auto& [id, all] : on_card) {
      double memory = 0;
      for (const Reservation* one : all) {
        memory += one->wish.min_memory_mib;
        if (all.size() > (one->wish.is_shared ? lab.settings.most_sharers : 1) || memory > 40'000)
          return false;
      }
    }
  }
  return true;
}

void fill_at_random(Lab& lab) {
  lab.settings = {below(7), below(4), 1 + below(3), hours(3 + below(6)), below(2) == 0};
  for (size_t hosts = 1 + below(3); hosts > 0; --hosts) {
    PoolHost host =
        pool_host("h" + std::to_string(hosts), 1 + below(4), below(2) == 0 ? "a100" : "4090");
    for (PoolCard& card : host.cards) {
      card.is_well = below(6) > 0;
      card.links = below(16);
      if (below(8) == 0) card.users = {"stranger"};
    }
    lab.pool.put(host);
  }
}

void request_at_random(Lab& lab) {
  const int length = 1 + static_cast<int>(below(5));
  Reservation request =
      lab.ask("user" + std::to_string(below(3)), 1 + below(3), static_cast<int>(below(6)), length);
  request.wish.is_shared = below(2) == 0;
  request.wish.min_memory_mib = 15'000 * static_cast<double>(below(3));
  request.wish.model = below(4) == 0 ? "4090" : "";
  const reservations::Allocator allocator = lab.allocator(request);
  std::optional<Time> first;
  for (Time start = request.span.from; !first && start < kNoon + hours(30); start += hours(1)) {
    if (allocator.place({start, start + hours(length)})) first = start;
  }
  RC_ASSERT(allocator.earliest(request.span, false) == first);
  if (lab.grant(request).empty()) return;
  const Placement& place = lab.calendar.find(request.id)->place;
  std::set<std::string> ids;
  for (const auto& granted : place.cards) {
    const PoolCard* card = lab.pool.find(place.host)->find(granted.id);
    RC_ASSERT(card != nullptr && card->is_well &&
              (card->users.empty() || request.span.from > kNoon));
    RC_ASSERT(card->model.find(request.wish.model) != std::string::npos);
    ids.insert(granted.id);
  }
  RC_ASSERT(ids.size() == request.wish.count);
}

TEST(Allocator, NoCardIsGrantedBeyondItsLimitAndNoQuotaIsPassed) {
  size_t grants = 0;
  EXPECT_TRUE(holds([&] {
    Lab lab;
    fill_at_random(lab);
    for (size_t step = 0; step < 25; ++step) {
      Reservation* other = lab.calendar.find(std::to_string(below(lab.requests + 1)));
      const size_t choice = other == nullptr ? 9 : below(6);
      if (choice == 0) lab.calendar.remove(*other);
      if (choice > 2) request_at_random(lab);
      if (choice != 1 && choice != 2) continue;
      const Time until = other->span.until + hours(1 + below(3));
      if (lab.allocator(*other).against_extension(until).empty()) other->span.until = until;
    }
    RC_ASSERT(keeps_every_limit(lab));
    grants += lab.calendar.all().size();
  }));
  EXPECT_GT(grants, 200);
}

}  // namespace
}  // namespace gpusonde::test
