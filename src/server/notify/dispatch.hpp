// Decides what one receiver has yet to be told. It remembers what that was told, over a restart
// too, so nothing is said twice or taken back falsely. For the loop's thread.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/notify/alert_store.hpp"
#include "server/notify/delivery_queue.hpp"
#include "server/notify/silences.hpp"

namespace gpusonde::notify {

class Dispatch {
 public:
  Dispatch(const Receiver& receiver, store::StateStore& state);

  void change(const Receiver& receiver);
  void note(const Alert& alert, AlertChange change);
  // Of what has happened once. Alertmanager knows only what stands, so it is not told.
  void announce(const Alert& news);
  // Every second or so.
  void tick(const std::vector<Alert>& standing, const std::vector<Silence>& silences, Deadline now);

  const DeliveryQueue& queue() const { return queue_; }

 private:
  using Alerts = std::map<std::string, Alert>;

  bool is_for_alertmanager() const {
    return settings_.kind == ReceiverSettings::Kind::kAlertmanager;
  }
  std::vector<Notice> changes_to_tell(const std::vector<Alert>& standing,
                                      const std::vector<Silence>& silences);
  bool has_silence_ended(const Alert& told, bool is_silenced);
  void store_told(const Alert& told);
  void tell(std::vector<Notice> notices);
  void tell_news();
  void repeat_all();

  ReceiverSettings settings_;
  std::string kind_;
  std::string news_kind_;
  Alerts told_;
  Alerts raised_since_;  // So that an alert which came and went between two messages is told.
  Alerts announced_;     // Since the last tick, by their numbers.
  std::set<std::string> unwatched_;
  std::set<std::string> silenced_;  // After they were told. Each is told again when that ends.
  std::optional<Deadline> untold_since_;
  std::optional<Deadline> repeated_;
  store::StateStore& state_;
  DeliveryQueue queue_;
};

}  // namespace gpusonde::notify
