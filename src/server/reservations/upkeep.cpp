#include "server/reservations/upkeep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/reservations/refusals.hpp"

namespace gpusonde::reservations {

std::string problem_of(Reservation& reservation, const PoolHost* host, Time now) {
  if (host == nullptr) return "The server no longer watches " + reservation.place.host;
  if (!host->is_heard) return reservation.problem;
  std::string doubt;
  for (const GrantedCard& granted : reservation.place.cards) {
    const PoolCard* card = host->find(granted.id);
    if (card != nullptr && card->is_well) continue;
    const std::string name = words_for({host->name, "", "", {granted}});
    if (card != nullptr && !card->sickness.empty()) return name + " is sick: " + card->sickness;
    doubt =
        host->doubt.empty() ? name + " is not known to be well" : host->name + " " + host->doubt;
  }
  if (doubt.empty()) {
    reservation.doubted_since.reset();
    return {};
  }
  if (host->is_only_tested) return reservation.problem;
  if (!reservation.doubted_since) reservation.doubted_since = now;
  return host->is_withheld || now - *reservation.doubted_since >= host->patience
             ? doubt
             : reservation.problem;
}

std::set<std::string> intruders_of(const Reservation& reservation, const PoolHost& host,
                                   const Calendar& calendar, const ReservationSettings& settings) {
  if (host.seen <= reservation.span.from) return reservation.intruders;
  std::set<std::string> intruders;
  for (const GrantedCard& granted : reservation.place.cards) {
    const PoolCard* card = host.find(granted.id);
    if (card == nullptr || !card->shows_users)
      intruders.insert(reservation.intruders.begin(), reservation.intruders.end());
    if (card == nullptr) continue;
    for (const std::string& user : card->users) {
      const auto is_theirs = [&](const Reservation* one) {
        return one->user == user && one->state == State::kActive;
      };
      if (!is_neutral(user, settings) &&
          std::ranges::none_of(calendar.on_card(card->key), is_theirs))
        intruders.insert(user);
    }
  }
  return intruders;
}

void count_unused_time(Reservation& reservation, const PoolHost& host,
                       const ReservationSettings& settings) {
  bool is_used = false;
  bool could_be_used = reservation.intruders.empty();
  for (const GrantedCard& granted : reservation.place.cards) {
    const PoolCard* card = host.find(granted.id);
    could_be_used = could_be_used && card != nullptr && card->is_well;
    is_used = is_used ||
              (card != nullptr && std::ranges::any_of(card->users, [&](const std::string& user) {
                 return user == reservation.user || is_neutral(user, settings);
               }));
  }
  if (is_used) reservation.unused = {};
  if (is_used || !could_be_used) return reservation.last_seen_unused.reset();
  const Time seen = std::max(host.seen, reservation.span.from);
  reservation.unused +=
      std::clamp<Seconds>(seen - reservation.last_seen_unused.value_or(seen), Seconds(), host.life);
  reservation.last_seen_unused = seen;
}

Alert notice_on(const Reservation& reservation, std::string watch, std::string message,
                std::string action) {
  Alert alert;
  alert.source = AlertSource::kReservations;
  alert.host = reservation.place.host;
  alert.watch = std::move(watch);
  alert.subject = {SubjectKind::kOther, reservation.id};
  alert.level = Level::kWarning;
  alert.message = std::move(message);
  alert.action = std::move(action);
  alert.affects[kUsersFact] = {reservation.user};
  return alert;
}

Alert intrusion_alert(const Reservation& reservation, const std::string& intruder, Time now) {
  Alert alert =
      notice_on(reservation, kIntrusionWatch,
                fmt::format("{} has a process on a card that {} has reserved: {}, until {}",
                            intruder, reservation.user, words_for(reservation.place),
                            format_time(reservation.span.until)),
                intruder + " should end it, or move to a card from 'gpusonde reserve'.");
  alert.subject.id += ":" + intruder;
  alert.since = now;
  alert.affects[kUsersFact].push_back(intruder);
  return alert;
}

}  // namespace gpusonde::reservations
