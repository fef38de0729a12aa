#include "server/reservations/manager.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock_time.hpp"
#include "server/notify/stored.hpp"
#include "server/reservations/refusals.hpp"
#include "server/reservations/reservation_json.hpp"

namespace gpusonde::reservations {
namespace {

constexpr const char* kReservationKind = "reservation";
constexpr const char* kByServer = "gpusonde";
constexpr std::chrono::days kLongestWait{7};
constexpr std::chrono::minutes kOpenEndAhead{30};
constexpr std::chrono::seconds kLongestTick{5};
constexpr std::chrono::seconds kBetweenFullReviews{10};

}  // namespace

Manager::Manager(store::StateStore& state) : state_(state) {
  notify::read_each(state, kReservationKind, [&](const std::string&, const Json& stored) {
    Reservation& one = calendar_.add(reservation_from(stored));
    if (one.state == State::kWaiting) queue_.push_back(&one);
  });
}

Allocator Manager::allocator_for(const Reservation& request) const {
  return {pool_.value(), calendar_, settings_, wall_time(), request};
}

void Manager::fill_pool() {
  Pool& pool = pool_.emplace();
  for (PoolHost& host : all_hosts()) pool.put(std::move(host));
  pool.expire(std::chrono::steady_clock::now());
}

void Manager::apply(const ReservationSettings& settings) {
  settings_ = settings;
  if (pool_ || !calendar_.all().empty()) fill_pool();
  next_full_review_ = {};
  std::set<std::string> hosts;
  for (auto& [id, one] : calendar_.all()) {
    if (one.state != State::kWaiting) hosts.insert(one.place.host);
    if (is_started_) continue;
    if (one.is_warned) one.unused = settings.unused_after;
    // A crash may have kept it from the history.
    if (one.state != State::kWaiting) record(one, "granted", one.by, "");
  }
  is_started_ = true;
  for (const std::string& host : hosts) on_change(host);
}

// A reservation stays with its cards when their host gets another name, or they another number.
void Manager::follow_cards_to(const PoolHost& host) {
  for (const PoolCard& card : host.cards) {
    const ReservationList list = calendar_.on_card(card.key);
    for (Reservation* one : std::vector(list.begin(), list.end())) {
      const auto granted = std::ranges::find(one->place.cards, card.id, &GrantedCard::id);
      if (granted != one->place.cards.end() && !card.selected_as.empty() &&
          std::exchange(granted->selected_as, card.selected_as) != card.selected_as)
        store(*one);
      if (one->state == State::kWaiting || pool_.value().find(one->place.host) != nullptr) continue;
      if (!one->wish.host.empty()) one->wish.host = host.name;
      calendar_.move(*one, {host.name, host.destination, one->place.selector, one->place.cards});
      store(*one);
      on_change(host.name);
    }
  }
}

void Manager::take(const HostView& view, Seconds patience) {
  if (!pool_) return;
  follow_cards_to(pool_->put(PoolHost::of(view, patience)));
  const ReservationList list = calendar_.on_host(view.result->host);
  for (Reservation* one : std::vector(list.begin(), list.end())) review(*one);
}

void Manager::refresh(const HostView& view) {
  const PoolHost* before = pool_ ? pool_->find(view.result->host) : nullptr;
  if (before == nullptr) return;
  pool_.value().put(PoolHost::of(view, before->patience));
  next_full_review_ = {};
}

void Manager::tick() {
  if (!pool_) return;
  const Time now = wall_time();
  const Deadline moment = std::chrono::steady_clock::now();
  pool_->expire(moment);
  // A host that is not polled gives no result at which to look at its reservations.
  const bool is_review_due = moment >= next_full_review_;
  if (is_review_due) next_full_review_ = moment + kBetweenFullReviews;
  // A host that is no longer watched may be one that has yet to answer under a new name.
  const bool are_all_heard =
      is_review_due &&
      std::ranges::all_of(pool_->hosts(), [](const auto& host) { return host.second.is_heard; });
  const bool was_stalled = moment - std::exchange(last_tick_, moment) > kLongestTick;
  for (auto next = calendar_.all().begin(); next != calendar_.all().end();) {
    Reservation& one = (next++)->second;
    if (was_stalled) one.lease_ends = moment + one.lease;  // No client could renew meanwhile.
    if (one.lease > Seconds() && moment > one.lease_ends) {
      end(one, "ended", kByServer,
          "The 'gpusonde run' or other client that held it has stopped renewing it.");
    } else if (one.state == State::kWaiting) {
      if (now - one.created < kLongestWait) continue;
      tell(one, "dropped",
           "The request of " + one.user + " has waited for a week, and was dropped");
      end(one, "dropped", kByServer, "It has waited for a week.");
    } else if (now >= one.span.until) {
      end(one, "ended", kByServer, "Its time is up.");
    } else if (one.state == State::kBooked && now >= one.span.from) {
      begin(one);
    } else if (is_review_due && (are_all_heard || pool_->find(one.place.host) != nullptr)) {
      review(one);
    }
  }
  serve_queue_if_due();
}

void Manager::begin(Reservation& reservation) {
  const PoolHost* host = pool_.value().find(reservation.place.host);
  const auto is_taken = [&](const GrantedCard& granted) {
    const PoolCard* card = host == nullptr ? nullptr : host->find(granted.id);
    return card != nullptr && allocator_for(reservation).has_unbooked_use(*card);
  };
  if (reservation.wish.gpus.empty() && std::ranges::any_of(reservation.place.cards, is_taken))
    move_elsewhere(reservation, "Someone else is on its cards");
  reservation.state = State::kActive;
  store(reservation);
  on_change(reservation.place.host);
}

// Named cards give way only to like ones on their host, where the user's data may be.
bool Manager::move_elsewhere(Reservation& reservation, const std::string& why) {
  const Wish asked = reservation.wish;
  if (!asked.gpus.empty()) {
    reservation.wish.gpus.clear();
    reservation.wish.model = lower_case(reservation.place.cards.front().model);
  }
  std::optional<Placement> place = allocator_for(reservation).place(reservation.span);
  if (!place || place->cards == reservation.place.cards) {
    reservation.wish = asked;
    return false;
  }
  const Placement before = reservation.place;
  calendar_.move(reservation, std::move(*place));
  reservation.problem.clear();
  reservation.doubted_since.reset();
  store(reservation);
  record(reservation, "moved", kByServer, why + ".");
  tell(reservation, "moved",
       fmt::format("{}. The reservation of {} from {} has moved from {} to {}", why,
                   reservation.user, format_time(reservation.span.from), words_for(before),
                   words_for(reservation.place)),
       "'gpusonde reservations " + reservation.id + "' prints the new line to run.");
  on_change(before.host);
  on_change(reservation.place.host);
  return true;
}

void Manager::review(Reservation& reservation) {
  if (reservation.state == State::kWaiting) return;
  const PoolHost* host = pool_.value().find(reservation.place.host);
  const std::string problem = problem_of(reservation, host, wall_time());
  if (reservation.state == State::kBooked && !problem.empty() &&
      move_elsewhere(reservation, problem))
    return;
  if (problem != reservation.problem) {
    const bool is_news = std::exchange(reservation.problem, problem).empty() || problem.empty();
    store(reservation);
    if (is_news) record(reservation, problem.empty() ? "restored" : "impaired", kByServer, problem);
    if (problem.empty()) {
      tell(reservation, "restored",
           fmt::format("The cards that {} has reserved are well again: {}", reservation.user,
                       words_for(reservation.place)));
    } else if (is_news) {
      tell(reservation, "impaired",
           fmt::format("{}. The reservation of {} is kept", problem, reservation.user),
           (reservation.state == State::kActive ? "Check your job. "
                                                : "It moves when other cards can be had. ") +
               ("To start anew, run 'gpusonde drop " + reservation.id) + "' and reserve again.");
    }
  }
  if (reservation.state == State::kActive && host != nullptr) review_use(reservation, *host);
}

void Manager::review_use(Reservation& reservation, const PoolHost& host) {
  if (auto intruders = intruders_of(reservation, host, calendar_, settings_);
      intruders != reservation.intruders) {
    reservation.intruders = std::move(intruders);
    store(reservation);
    on_change(host.name);
  }
  count_unused_time(reservation, host, settings_);
  const Seconds grace = settings_.unused_grace;
  const bool is_unused =
      settings_.unused_after > Seconds() && reservation.unused >= settings_.unused_after;
  const bool is_over = is_unused && reservation.is_warned && grace > Seconds() &&
                       reservation.unused >= settings_.unused_after + grace;
  if (is_unused == reservation.is_warned && !is_over) return;
  const std::string words =
      fmt::format("{} has not used {} for {}", reservation.user, words_for(reservation.place),
                  format_duration(reservation.unused));
  if (is_over) {
    tell(reservation, "released", words + ", so the reservation has ended");
    return end(reservation, "released", kByServer, "It was not used.");
  }
  reservation.is_warned = is_unused;
  store(reservation);
  if (!is_unused) return;
  reservation.unused = settings_.unused_after;  // The whole grace follows the warning.
  record(reservation, "unused", kByServer, "");
  tell(reservation, "unused",
       words + (grace > Seconds() ? ". The reservation ends in " + format_duration(grace) : ""),
       "Start a job, or run 'gpusonde drop " + reservation.id + "'.");
}

void Manager::extend(Reservation& reservation, Time until, const std::string& by) {
  if (reservation.state == State::kWaiting)
    throw Unmet("The request is still waiting in the queue, so it cannot be extended yet.");
  if (until <= reservation.span.until)
    throw UserError("It lasts until " + format_time(reservation.span.until) +
                    " already. To end it sooner, drop it.");
  serve_queue_if_due();
  const Allocator allocator = allocator_for(reservation);
  if (const std::string why = allocator.against_extension(until); !why.empty()) {
    Time latest = reservation.span.until;
    for (Time refused = until; refused - latest > Seconds(1);) {
      const Time middle = latest + (refused - latest) / 2;
      (allocator.against_extension(middle).empty() ? latest : refused) = middle;
    }
    throw Unmet("It cannot be extended that far: " + why + ". It can last until " +
                format_time(latest) + ".");
  }
  reservation.span.until = until;
  store(reservation);
  record(reservation, "extended", by, "");
  on_change(reservation.place.host);
}

void Manager::renew(Reservation& reservation) {
  const Time now = wall_time();
  reservation.lease_ends = std::chrono::steady_clock::now() + reservation.lease;
  if (!reservation.is_open_ended || reservation.state != State::kActive) return;
  Allocator allocator = allocator_for(reservation);
  allocator.pass_queue();  // The job goes on whoever waits.
  // In ever smaller steps, so that it comes close to whatever follows it.
  for (auto step = reservation.duration;
       reservation.span.until - now < kOpenEndAhead && step >= std::chrono::minutes(1); step /= 2) {
    if (!allocator.against_extension(reservation.span.until + step).empty()) continue;
    reservation.span.until += step;
    store(reservation);
    return on_change(reservation.place.host);
  }
}

void Manager::drop(Reservation& reservation, const std::string& by, bool tells_owner) {
  if (tells_owner)
    tell(reservation, "dropped",
         fmt::format("The reservation {} of {} was dropped by {}", reservation.id, reservation.user,
                     by));
  end(reservation, "dropped", by, "");
}

void Manager::drop_all_of(const std::string& user, const std::string& by) {
  for (auto next = calendar_.all().begin(); next != calendar_.all().end();) {
    if (Reservation& one = (next++)->second; one.user == user) drop(one, by, true);
  }
}

void Manager::end(Reservation& reservation, const char* name, const std::string& by,
                  const std::string& why) {
  record(reservation, name, by, why);
  std::erase(queue_, &reservation);
  next_plan_ = {};  // So that no new request gets the cards before the queue.
  const Reservation gone = calendar_.remove(reservation);
  state_.put({{kReservationKind, gone.id, nullptr}});
  if (gone.state != State::kWaiting) on_change(gone.place.host);
}

void Manager::store(const Reservation& reservation) {
  state_.put({notify::stored_as(kReservationKind, reservation.id, stored_json(reservation))});
}

void Manager::record(const Reservation& reservation, const char* name, const std::string& by,
                     const std::string& words) const {
  const bool is_placed = reservation.state != State::kWaiting;
  const std::string what =
      is_placed
          ? fmt::format("{} from {} until {}", words_for(reservation.place),
                        format_time(reservation.span.from), format_time(reservation.span.until))
          : counted(reservation.wish.count, "GPU");
  const bool is_grant = std::string_view(name) == "granted";
  const std::string message = fmt::format("By {}: {} for {}.{}", by, what, reservation.user,
                                          words.empty() ? "" : " " + words);
  if (is_started_) log::info(fmt::format("RESERVATION {} {}. {}", reservation.id, name, message));
  on_event(
      {wall_time(), is_placed ? reservation.place.host : kServerHost, reservation.id,
       kReservationEventKind, name, "", message,
       is_grant ? "reservation " + reservation.id + " " + format_time(reservation.created) : ""});
}

void Manager::tell(const Reservation& reservation, const char* name, const std::string& message,
                   const std::string& action) const {
  Alert news = notice_on(reservation, std::string("reservation-") + name, message, action);
  if (reservation.state == State::kWaiting) news.host = kServerHost;
  news.since = wall_time();
  on_news(news);
}

void Manager::amend(Result& result) const {
  result.bookings.clear();
  const ReservationList list = calendar_.on_host(result.host);
  std::vector sorted(list.begin(), list.end());
  std::ranges::stable_sort(sorted, {}, [](const Reservation* one) { return one->span.from; });
  std::set<std::string_view> with_next;
  for (const Reservation* one : sorted) {
    if (one->state == State::kWaiting) continue;
    for (const GrantedCard& card : one->place.cards) {
      if (one->state == State::kActive || with_next.insert(card.id).second)
        result.bookings.push_back({one->id,
                                   one->user,
                                   card.id,
                                   one->span.from,
                                   one->span.until,
                                   one->wish.is_shared,
                                   one->state == State::kActive,
                                   {one->intruders.begin(), one->intruders.end()}});
    }
  }
}

std::vector<Alert> Manager::alerts_of(const std::string& host) const {
  std::vector<Alert> alerts;
  for (const Reservation* one : calendar_.on_host(host)) {
    for (const std::string& intruder : one->intruders)
      alerts.push_back(intrusion_alert(*one, intruder, wall_time()));
  }
  return alerts;
}

}  // namespace gpusonde::reservations
