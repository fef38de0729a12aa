// Something that is wrong: in a result, in a server's store, and in a message to a receiver.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/time.hpp"
#include "model/cell.hpp"
#include "model/level.hpp"
#include "model/subject.hpp"

namespace gpusonde {

// The instance of the alert that the hosts behind a dead jump host share.
inline constexpr const char* kJumpHost = "jump-host";

// The fact under which an alert has the users whom it affects.
inline constexpr const char* kUsersFact = "users";

// Each source replaces only its own alerts on a host.
enum class AlertSource { kProbe, kServer, kNodes, kReservations };

struct AlertName {
  std::string collector;
  std::string watch;
  std::string instance;

  bool operator==(const AlertName&) const = default;
  bool operator<(const AlertName& other) const {
    return std::tie(watch, instance) < std::tie(other.watch, other.instance);
  }
};

struct Alert {
  AlertSource source = AlertSource::kProbe;
  std::string host;  // A jump host's name, if it is about that.
  std::map<std::string, std::string> labels;
  std::string collector;
  std::string watch;
  Subject subject;
  Level level = Level::kOk;
  Cell value;
  Time since;
  bool stale = false;
  std::string message;
  std::string action;
  std::string cause;  // Alerts with one cause are folded.
  Absence absence = Absence::kNone;
  bool drains_host = false;    // Its action is to drain or reboot the whole host.
  bool rests_on_past = false;  // `forget` may end it.
  std::optional<AlertName> caused_by;
  // By the name of the fact.
  std::map<std::string, std::vector<std::string>> identity;
  std::map<std::string, std::vector<std::string>> affects;

  AlertName name() const { return {collector, watch, subject.id}; }
  // Distinct in a fleet.
  std::string key() const { return host + '\n' + watch + '\n' + subject.id; }
  bool is_folded() const { return caused_by.has_value(); }
  bool is_of_gone_device() const { return absence != Absence::kNone && subject.is_device(); }
};

// A breach that has not yet lasted its runs.
struct Pending {
  std::string collector;
  std::string watch;
  Subject subject;
  Level level = Level::kOk;
  Cell value;
  unsigned run = 0;
  unsigned runs = 0;
  std::string message;
};

}  // namespace gpusonde
