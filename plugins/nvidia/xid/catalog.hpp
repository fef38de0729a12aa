// What each Xid and SXid means.
#pragma once

#include <string_view>

#include "smi/advice.hpp"

namespace nvidia::xid {

// From the least grave to the gravest.
enum class Class {
  kNotice,
  kApplication,
  kUnknown,  // The card counts as not checked.
  kSuspect,  // A warning.
  kHardware  // Critical.
};

using smi::Advice;

struct Meaning {
  Class kind;
  const char* description;
  Advice advice;

  // Whether the event keeps its device from being called well.
  bool raises() const { return kind >= Class::kUnknown; }
};

inline constexpr unsigned kRemapFailedXid = 64;
inline constexpr unsigned kOffTheBusXid = 79;
inline constexpr unsigned kTaskSwitchXid = 109;
inline constexpr unsigned kRecoveryXid = 154;

inline constexpr Advice kNothingToDo{"Nothing, unless another Xid comes with it."};
inline constexpr Advice kRebootAsAsked{"Drain the host and reboot it, as the driver asks.", true};

// The action that a line of Xid 154 changes to.
enum class Recovery { kUnreadable, kNone, kReset, kReboot, kDrainPeers, kImexDomain, kOther };

Recovery recovery_in(std::string_view words);

std::string_view name_of(Class kind);

// `is_fatal` is the driver's own word, where its line has one.
Meaning meaning_of_xid(unsigned code, bool is_fatal, std::string_view words);
Meaning meaning_of_sxid(unsigned code, bool is_fatal);
Meaning meaning_of_reset_required(bool is_card_known);
Meaning meaning_of_unreadable_line();
// Of kTaskSwitchXid, where a desktop's card has got over it.
Meaning meaning_of_desktop_timeout();

// The SXid whose warning this one ends, or 0.
unsigned sxid_ended_by(unsigned code);

}  // namespace nvidia::xid
