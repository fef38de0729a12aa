// Why a login or a collector could not do its work, or a part of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/subject.hpp"

namespace gpusonde {

enum class Outcome { kOk, kMisconfigured, kUnreachable, kFailed, kSkipped };

std::string_view name_of(Outcome outcome);
std::optional<Outcome> outcome_named(std::string_view name);

enum class Reason {
  kCollectorsOwn,  // One that the host passes on, and decides nothing by.
  kHostKeyUnknown,
  kHostKeyChanged,
  kHostKeyRevoked,
  kLoginRefused,
  kRequestRefused,
  kBadSettings,
  kNameNotFound,
  kConnectionRefused,
  kTimeout,
  kJumpFailed,
  kDisconnected,
  kHung,
  kSlow,
  kTooMuchOutput,
  kUnreadable,
  kNotApplicable,
  kNoPermission,
  kNoDevices,
};

struct Problem {
  Outcome outcome = Outcome::kFailed;
  Reason reason = Reason::kUnreadable;
  std::string cause;
  std::string advice = {};            // Empty if there is none.
  Subject subject = Subject::host();  // A device, if it leaves the others in no doubt.
  std::string own_reason = {};        // The word for Reason::kCollectorsOwn.
  bool was_shed = false;              // The server hung up in the handshake, as a busy sshd does.

  // A plugin, a transcript and a UserError give one text, whose last sentence is the advice.
  static Problem from_text(Outcome outcome, Reason reason, std::string message);
  static Problem from_text(Outcome outcome, std::string_view reason, std::string message);
  // For one that does not end the collector's work.
  static Problem remark(std::string message, Subject subject = Subject::host());

  std::string reason_name() const;
  std::string message() const { return advice.empty() ? cause : cause + " " + advice; }

  bool operator==(const Problem&) const = default;
};

}  // namespace gpusonde
