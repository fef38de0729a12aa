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
  ReservationList on_card(CardKey key) const { return list_in(by_card_, key); }
  ReservationList on_host(const std::string& name) const { return list_in(by_host_, name); }
  ReservationList of_user(const std::string& name) const { return list_in(by_user_, name); }

 private:
  template <typename Key>
  using Index = std::unordered_map<Key, std::vector<Reservation*>>;

  template <typename Key>
  static ReservationList list_in(const Index<Key>& index, const Key& key) {
    const auto found = index.find(key);
    return found == index.end() ? ReservationList() : found->second;
  }
  void set_listed(Reservation& reservation, bool is_listed);

  std::map<std::string, Reservation> all_;
  Index<CardKey> by_card_;
  Index<std::string> by_host_;
  Index<std::string> by_user_;
};

}  // namespace gpusonde::reservations
