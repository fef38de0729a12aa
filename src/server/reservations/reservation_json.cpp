#include "server/reservations/reservation_json.hpp"

#include <algorithm>
#include <array>

namespace gpusonde::reservations {
namespace {

constexpr int kStoredVersion = 1;
constexpr std::array<std::string_view, 3> kStateNames{"waiting", "booked", "active"};

Json lasting_json(const Reservation& reservation) {
  const Wish& wish = reservation.wish;
  const Placement& place = reservation.place;
  Json object{{"id", reservation.id},
              {"user", reservation.user},
              {"state", kStateNames.at(static_cast<size_t>(reservation.state))},
              {"count", wish.count},
              {"shared", wish.is_shared},
              {"created", format_time(reservation.created)},
              {"by", reservation.by},
              {"gpus", Json::array()}};
  if (!wish.model.empty()) object["model"] = wish.model;
  if (wish.min_memory_mib > 0) object["min_memory_mib"] = json_number(wish.min_memory_mib);
  if (!reservation.comment.empty()) object["comment"] = reservation.comment;
  if (reservation.state == State::kWaiting) return object;
  object.update({{"from", format_time(reservation.span.from)},
                 {"until", format_time(reservation.span.until)},
                 {"host", place.host},
                 {"ssh", place.destination},
                 {"selector", place.selector}});
  for (const GrantedCard& card : place.cards) {
    Json one{{"uuid", card.id}, {"host", place.host}, {"model", card.model}};
    if (card.index) one["index"] = json_number(*card.index);
    if (!card.selected_as.empty()) one["selected_as"] = card.selected_as;
    if (!card.partition.empty()) one["partition"] = card.partition;
    object["gpus"].push_back(std::move(one));
  }
  if (!reservation.problem.empty()) object["problem"] = reservation.problem;
  if (!reservation.intruders.empty()) object["intruders"] = reservation.intruders;
  if (reservation.is_warned) object["unused"] = true;
  return object;
}

}  // namespace

Json shown_json(const Reservation& reservation) {
  Json object = lasting_json(reservation);
  if (reservation.state != State::kWaiting) return object;
  object["position"] = reservation.position;
  object["waiting_for"] = reservation.awaited;
  return object;
}

Json stored_json(const Reservation& reservation) {
  Json object = lasting_json(reservation);
  object.update({{"version", kStoredVersion},
                 {"asked_host", reservation.wish.host},
                 {"asked_gpus", reservation.wish.gpus},
                 {"duration_seconds", reservation.duration.count()},
                 {"lease_seconds", reservation.lease.count()},
                 {"open_ended", reservation.is_open_ended},
                 {"round", reservation.round},
                 {"number", reservation.number}});
  return object;
}

Reservation reservation_from(const Json& stored) {
  const auto time = [&](const char* key) {
    return parse_time(stored.value(key, "")).value_or(Time());
  };
  Reservation one;
  stored.at("id").get_to(one.id);
  stored.at("user").get_to(one.user);
  one.by = stored.value("by", "");
  one.comment = stored.value("comment", "");
  one.wish = {
      stored.at("count"),      stored.value("model", ""), stored.value("min_memory_mib", 0.0),
      stored.at("asked_host"), stored.at("asked_gpus"),   stored.at("shared")};
  one.created = time("created");
  one.duration = std::chrono::seconds(stored.at("duration_seconds").get<int64_t>());
  one.lease = std::chrono::seconds(stored.at("lease_seconds").get<int64_t>());
  stored.at("open_ended").get_to(one.is_open_ended);
  stored.at("round").get_to(one.round);
  stored.at("number").get_to(one.number);
  one.state = static_cast<State>(
      std::find(kStateNames.begin(), kStateNames.end() - 1, stored.value("state", "")) -
      kStateNames.begin());
  one.span = {time("from"), time("until")};
  one.place = {stored.value("host", ""), stored.value("ssh", ""), stored.value("selector", ""), {}};
  for (const Json& card : stored.at("gpus")) {
    one.place.cards.push_back({card.at("uuid"), card.at("model"), std::nullopt,
                               card.value("selected_as", ""), card.value("partition", "")});
    if (card.contains("index")) one.place.cards.back().index = card["index"].get<double>();
  }
  if (one.state != State::kWaiting) stored.at("gpus").at(0);  // It throws if there is no card.
  one.problem = stored.value("problem", "");
  one.intruders = stored.value("intruders", std::set<std::string>());
  one.is_warned = stored.value("unused", false);
  return one;
}

}  // namespace gpusonde::reservations
