#include "xid/context.hpp"

#include <algorithm>
#include <set>

namespace nvidia::xid {
namespace {

std::optional<size_t> record_of(const Step& step, const char* collector, std::string_view uuid) {
  for (size_t n = 0; step.needed_instance(collector, n) != nullptr; ++n) {
    if (step.needed_instance(collector, n) == uuid) return n;
  }
  return std::nullopt;
}

// A card that needs a reset may give an error for every cell.
bool needs_recovery(const Step& step, size_t health_record) {
  const std::string_view action = step.needed_text("health", health_record, "recovery-action");
  return contains(action, "reset") || contains(action, "reboot") ||
         step.needed_cell("health", health_record, "recovery-action").kind ==
             GPUSONDE_CELL_UNREADABLE;
}

bool is_working_desktop_card(const Step& step, std::string_view uuid) {
  const auto card = record_of(step, "gpus", uuid);
  const auto health = record_of(step, "health", uuid);
  return card && contains(step.needed_text("gpus", *card, "model"), "GeForce") &&
         step.needed_number("gpus", *card, "temperature") &&
         !(health && needs_recovery(step, *health));
}

void excuse_desktop_timeout(const Step& step, Event& timeout, const std::vector<Event>& events) {
  const auto is_worse = [&](const Event& other) {
    return &other != &timeout && other.instance == timeout.instance && other.is_critical();
  };
  // A run in which nvidia-smi lists nothing, as on a slow host, leaves the verdict as it was.
  Entry& entry = *timeout.entry;
  if (step.needed_instance("gpus", 0) != nullptr)
    entry.set_flag("on-desktop", is_working_desktop_card(step, timeout.instance));
  if (is_compute_job(entry.text("program")) || entry.has("earlier-job") ||
      !entry.has("on-desktop") || std::any_of(events.begin(), events.end(), is_worse))
    return;
  timeout.meaning = meaning_of_desktop_timeout();
  if (age_of(step, timeout) >= kRecentSeconds) timeout.lower();
}

// The driver can withdraw these two requests without a line in the log.
void excuse_withdrawn_request(const Step& step, const Event& request) {
  const Recovery recovery = recovery_in(request.entry->text("words"));
  if ((recovery == Recovery::kDrainPeers || recovery == Recovery::kImexDomain) &&
      recovery_action_of(step, request.instance) == "none")
    request.lower();
}

}  // namespace

std::optional<double> age_of(const Step& step, const Event& event) {
  const double last = event.last_seconds();
  // The log's clock drifts from the uptime, but not by a day.
  if (last <= 0 || step.uptime_seconds() < 0 || last > step.uptime_seconds() + 86400)
    return std::nullopt;
  return std::max(0.0, std::floor(step.uptime_seconds() - last));
}

std::string_view recovery_action_of(const Step& step, std::string_view uuid) {
  const auto health = record_of(step, "health", uuid);
  return health ? step.needed_text("health", *health, "recovery-action") : "";
}

std::string sick_card_address(const Step& step, const std::vector<Event>& events) {
  std::set<std::string_view> faulted;
  std::set<std::string_view> to_recover;
  for (const Event& event : events) {
    if (event.source != Source::kXid || !event.is_critical()) continue;
    (event.is_xid(kRecoveryXid) ? to_recover : faulted).insert(event.address);
  }
  for (size_t n = 0; step.needed_instance("health", n) != nullptr; ++n) {
    if (needs_recovery(step, n)) to_recover.insert(step.needed_text("health", n, "pci-address"));
  }
  const std::set<std::string_view>& sick = faulted.empty() ? to_recover : faulted;
  return sick.size() == 1 ? std::string(*sick.begin()) : "";
}

void excuse_recovered(const Step& step, std::vector<Event>& events) {
  for (const Event& event : events) {
    if (event.is_xid(kRecoveryXid)) excuse_withdrawn_request(step, event);
  }
  for (Event& event : events) {
    if (event.is_xid(kTaskSwitchXid)) excuse_desktop_timeout(step, event, events);
  }
}

}  // namespace nvidia::xid
