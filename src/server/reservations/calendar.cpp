#include "server/reservations/calendar.hpp"

namespace gpusonde::reservations {

Reservation& Calendar::add(Reservation reservation) {
  Reservation& own = all_[reservation.id];
  own = std::move(reservation);
  set_listed(own, true);
  return own;
}

void Calendar::move(Reservation& reservation, Placement place) {
  set_listed(reservation, false);
  reservation.place = std::move(place);
  set_listed(reservation, true);
}

Reservation Calendar::remove(Reservation& reservation) {
  set_listed(reservation, false);
  return std::move(all_.extract(reservation.id).mapped());
}

Reservation* Calendar::find(const std::string& id) {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : &found->second;
}

void Calendar::set_listed(Reservation& reservation, bool is_listed) {
  if (reservation.place.cards.empty()) return;
  const auto set_in = [&](auto& index, const auto& key) {
    std::vector<Reservation*>& list = index[key];
    if (is_listed) return list.push_back(&reservation);
    std::erase(list, &reservation);
    if (list.empty()) index.erase(key);
  };
  for (const GrantedCard& card : reservation.place.cards) set_in(by_card_, key_of_card(card.id));
  set_in(by_host_, reservation.place.host);
  set_in(by_user_, reservation.user);
}

}  // namespace gpusonde::reservations
