// Something that happened, as the history keeps it.
#pragma once

#include <string>

#include "base/time.hpp"

namespace gpusonde {

inline constexpr const char* kAlertEventKind = "alert";
inline constexpr const char* kNodeEventKind = "node";
inline constexpr const char* kDeviceEventKind = "inventory";
inline constexpr const char* kReservationEventKind = "reservation";
inline constexpr const char* kChangeEventKind = "change";  // Of a user, a silence, or by `forget`.

// In place of a host, for the events and alerts of the server itself.
inline constexpr const char* kServerHost = "gpusonde";

struct Event {
  Time time;
  std::string host;
  std::string instance;
  std::string kind;
  std::string name;
  std::string level;
  std::string message;
  std::string once;  // Unless it is empty, an event with the same is not added again.
};

}  // namespace gpusonde
