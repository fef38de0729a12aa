// Decides which cards a request can have, and when. It changes nothing, and reads no clock.
#pragma once

#include "config/server_settings.hpp"
#include "server/reservations/calendar.hpp"
#include "server/reservations/pool.hpp"

namespace gpusonde::reservations {

// A process without a reservation has no known end. It is taken to last this long, so that a
// booking for the next minutes cannot take a card from under it.
inline constexpr std::chrono::hours kUnbookedUse{1};

// Whether the process's owner may stand for anyone: it is hidden, or its account is neutral.
bool is_neutral(const std::string& user, const ReservationSettings& settings);

// Why a card cannot be had.
enum class Obstacle { kNone, kNotWell, kReserved, kQueued, kInUse, kNotShareable };

class Allocator {
 public:
  // `request` gives the user and the wish. If it is in the calendar, it is not in its own way.
  Allocator(const Pool& pool, const Calendar& calendar, const ReservationSettings& settings,
            Time now, const Reservation& request)
      : pool_(pool), calendar_(calendar), settings_(settings), now_(now), request_(request) {}

  std::optional<Placement> place(Span span) const;
  // The first start, of the span or later, that place() would grant. With `is_sure`, it does not
  // count on the end of a process that has no reservation.
  std::optional<Time> earliest(Span span, bool is_sure) const;
  // What stands against keeping the request's own cards until then. Empty if nothing does.
  std::string against_extension(Time until) const;
  // From then on, what is held for the queue stands in the way of nothing.
  void pass_queue() { passes_queue_ = true; }

  bool matches(const PoolCard& card) const;
  // Whether any card of those hosts would match another wish.
  bool has_match_for(const Wish& wish) const;
  Obstacle obstacle(const PoolCard& card, Span span, bool is_sure = false) const;
  bool has_unbooked_use(const PoolCard& card) const;
  // The most cards that the user has at one time in the span: on that host, or on any for null.
  size_t held_by_user(Span span, const std::string* host = nullptr) const;
  // Those that the wish allows.
  std::vector<const PoolHost*> hosts() const;

 private:
  struct Choice;

  Obstacle obstacle_in_calendar(CardKey key, std::optional<double> memory_mib, Span span) const;
  bool is_in_quota(Span span) const;
  bool is_in_host_quota(const std::string& host, Span span) const;
  void choose(const PoolHost& host, Span span, bool is_sure, Choice& choice) const;

  const Pool& pool_;
  const Calendar& calendar_;
  const ReservationSettings& settings_;
  Time now_;
  const Reservation& request_;
  bool passes_queue_ = false;
};

}  // namespace gpusonde::reservations
