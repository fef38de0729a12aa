// Every reservation, by its id, card, host and user.
#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "server/reservations/reservation.hpp"

namespace gpusonde::reservations {

using ReservationList = std::span<Reservation* const>;

class Calendar {
 public:
  Calendar() = default;
  Calendar(const Calendar&) = delete;
  Calendar& operator=(const Calendar&) = delete;

  Reservation& add(Reservation reservation);
  // The only way to change a reservation's place.
  void move(Reservation& reservation, Placement place);
  Reservation remove(Reservation& reservation);

  Reservation* find(const std::string& id);
  std::map<std::string, Reservation>& all() { return all_; }
  // These have only the reservations with a place, and last until the next change.
  ReservationList on_card(const std::string& id) const { return list_in(by_card_, id); }
  ReservationList on_host(const std::string& name) const { return list_in(by_host_, name); }
  ReservationList of_user(const std::string& name) const { return list_in(by_user_, name); }

 private:
  using Index = std::unordered_map<std::string, std::vector<Reservation*>>;

  static ReservationList list_in(const Index& index, const std::string& key);
  void set_listed(Reservation& reservation, bool is_listed);

  std::map<std::string, Reservation> all_;
  Index by_card_;
  Index by_host_;
  Index by_user_;
};

}  // namespace gpusonde::reservations
