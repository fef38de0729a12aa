#include "model/problem.hpp"

#include <algorithm>
#include <array>

namespace gpusonde {
namespace {

constexpr std::array<std::string_view, 5> kOutcomeNames{"ok", "misconfigured", "unreachable",
                                                        "failed", "skipped"};

constexpr std::array<std::string_view, 19> kReasonNames{"",
                                                        "host-key-unknown",
                                                        "host-key-changed",
                                                        "host-key-revoked",
                                                        "login-refused",
                                                        "request-refused",
                                                        "bad-settings",
                                                        "name-not-found",
                                                        "connection-refused",
                                                        "timeout",
                                                        "jump-failed",
                                                        "disconnected",
                                                        "hung",
                                                        "slow",
                                                        "too-much-output",
                                                        "unreadable",
                                                        "not-applicable",
                                                        "no-permission",
                                                        "no-devices"};
static_assert(kReasonNames.size() == static_cast<size_t>(Reason::kNoDevices) + 1);

}  // namespace

std::string_view name_of(Outcome outcome) {
  return kOutcomeNames.at(static_cast<size_t>(outcome));
}

std::optional<Outcome> outcome_named(std::string_view name) {
  const auto* found = std::find(kOutcomeNames.begin(), kOutcomeNames.end(), name);
  if (found == kOutcomeNames.end()) return std::nullopt;
  return static_cast<Outcome>(found - kOutcomeNames.begin());
}

Problem Problem::from_text(Outcome outcome, Reason reason, std::string message) {
  const size_t last = message.rfind(". ");
  if (last == std::string::npos || last + 2 == message.size())
    return {outcome, reason, std::move(message)};
  return {outcome, reason, message.substr(0, last + 1), message.substr(last + 2)};
}

Problem Problem::from_text(Outcome outcome, std::string_view reason, std::string message) {
  const auto* found = std::find(kReasonNames.begin(), kReasonNames.end(), reason);
  const bool is_known = found != kReasonNames.end();
  Problem problem = from_text(
      outcome,
      is_known ? static_cast<Reason>(found - kReasonNames.begin()) : Reason::kCollectorsOwn,
      std::move(message));
  if (!is_known) problem.own_reason = reason;
  return problem;
}

Problem Problem::remark(std::string message, Subject subject) {
  Problem problem = from_text(Outcome::kOk, Reason::kUnreadable, std::move(message));
  problem.subject = std::move(subject);
  return problem;
}

std::string Problem::reason_name() const {
  return reason == Reason::kCollectorsOwn
             ? own_reason
             : std::string(kReasonNames.at(static_cast<size_t>(reason)));
}

}  // namespace gpusonde
