// Takes reservations through their life: it joins requests, results and the clock to the allocator,
// and stores each change. For the loop's thread.
#pragma once

#include <array>

#include "model/event.hpp"
#include "server/reservations/upkeep.hpp"
#include "server/store/state_store.hpp"

namespace gpusonde::reservations {

// The names under which receivers are told of reservations.
inline constexpr std::array kReservationWatches{
    kIntrusionWatch,     "reservation-granted", "reservation-impaired", "reservation-restored",
    "reservation-moved", "reservation-unused",  "reservation-released", "reservation-dropped"};

class Manager {
 public:
  explicit Manager(store::StateStore& state);

  // At the start and after a reload, once all_hosts gives the new hosts.
  void apply(const ReservationSettings& settings);
  void take(const HostView& view, Seconds patience);
  // For a change between two runs. Others may follow at once, so nothing moves before the next
  // tick.
  void refresh(const HostView& view);
  // Every second or so.
  void tick();

  // `request` has the user, the wish and the duration, which is zero for an open end. With `waits`,
  // it joins the queue if it has to. These throw Unmet or UserError, and have then changed nothing.
  const Reservation& reserve(Reservation request, std::optional<Time> from, bool waits);
  void extend(Reservation& reservation, Time until, const std::string& by);
  void renew(Reservation& reservation);
  void drop(Reservation& reservation, const std::string& by, bool tells_owner);
  void drop_all_of(const std::string& user, const std::string& by);

  Reservation* find(const std::string& id) { return calendar_.find(id); }
  const std::map<std::string, Reservation>& all() { return calendar_.all(); }
  // Adds the reservations that have begun, and the next one of each card.
  void amend(Result& result) const;
  std::vector<Alert> alerts_of(const std::string& host) const;

  std::function<std::vector<PoolHost>()> all_hosts;
  std::function<void(const Event&)> on_event;
  std::function<void(const Alert&)> on_news;
  // What amend() or alerts_of() gives has changed.
  std::function<void(const std::string& host)> on_change;

 private:
  Allocator allocator_for(const Reservation& request) const;
  void fill_pool();
  void follow_cards_to(const PoolHost& host);
  void enqueue(Reservation& request);
  void serve_queue();
  void serve_queue_if_due();
  void grant(Reservation& reservation, Span span, Placement place);
  void begin(Reservation& reservation);
  bool move_elsewhere(Reservation& reservation, const std::string& why);
  void review(Reservation& reservation);
  void review_use(Reservation& reservation, const PoolHost& host);
  void end(Reservation& reservation, const char* name, const std::string& by,
           const std::string& why);
  void store(const Reservation& reservation);
  void record(const Reservation& reservation, const char* name, const std::string& by,
              const std::string& words) const;
  void tell(const Reservation& reservation, const char* name, const std::string& message,
            const std::string& action = "") const;

  store::StateStore& state_;
  ReservationSettings settings_;
  Calendar calendar_;
  // Empty until it is needed, so that a server without reservations pays nothing for each run.
  std::optional<Pool> pool_;
  std::vector<Reservation*> queue_;  // In order.
  // Of each user's last grant, since the queue was last empty.
  std::map<std::string, uint64_t> served_rounds_;
  Deadline last_tick_ = {};
  Deadline next_plan_;
  Deadline next_full_review_;
  bool is_started_ = false;
};

}  // namespace gpusonde::reservations
