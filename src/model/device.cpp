#include "model/device.hpp"

#include <gpusonde/collector.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace gpusonde {

std::string_view name_of(Presence presence) {
  return kPresenceNames.at(static_cast<size_t>(presence));
}

std::string_view name_of(DeviceState state) {
  return kDeviceStateNames.at(static_cast<size_t>(state));
}

std::string_view name_of(StateCause cause) {
  return kStateCauseNames.at(static_cast<size_t>(cause));
}

std::vector<std::string> KnownDevice::accounts() const {
  std::set<std::string> names;
  for (const Holder& holder : holders) {
    if (holder.user != "?" && !holder.job.starts_with("pod:")) names.insert(holder.user);
  }
  return {names.begin(), names.end()};
}

bool Device::is_idle() const {
  return utilization && *utilization <= GPUSONDE_IDLE_PERCENT;
}

std::string_view Device::doubt() const {
  if (state != DeviceState::kUnknown) return {};
  switch (why) {
    case StateCause::kUnseen: return "not seen";
    case StateCause::kHostAlert: return "host alert";
    case StateCause::kPendingAlert: return "alert pending";
    case StateCause::kProhibited: return "no compute";
    case StateCause::kNoReadings: return "no readings";
    case StateCause::kHoldersUnknown: return "users unknown";
    case StateCause::kNoMemory: return "memory taken";
    case StateCause::kNotChecked: return "not checked";
    case StateCause::kChecked:
    case StateCause::kAlert:
    case StateCause::kProcess:
    case StateCause::kLoad:
    case StateCause::kPartitioned:
    case StateCause::kOutOfService:
    case StateCause::kReserved: break;
  }
  return {};
}

std::string Device::state_word() const {
  if (state == DeviceState::kSick) return watch;
  if (why == StateCause::kOutOfService) return "withheld";
  return std::string(why == StateCause::kPartitioned ? name_of(why) : name_of(state));
}

std::string Device::users() const {
  std::vector<std::string> names;
  for (const Holder& holder : holders) {
    if (std::find(names.begin(), names.end(), holder.user) == names.end())
      names.push_back(holder.user);
  }
  return joined(names, ",");
}

std::vector<std::string> Device::reservers() const {
  std::vector<std::string> names;
  for (const Booking& booking : bookings) {
    if (booking.has_begun) names.push_back(booking.user);
  }
  return names;
}

bool names_job(std::string_view typed, std::string_view job) {
  constexpr size_t kShortContainerId = 12;
  const std::string_view id = job.substr(job.find(':') + 1);
  if (job.starts_with("container:") && typed.size() >= kShortContainerId && !id.empty())
    return id.starts_with(typed) || typed.starts_with(id) || typed == job;
  return !job.empty() && (typed == job || typed == id || typed == id.substr(id.find('/') + 1));
}

std::string short_model(std::string_view name) {
  for (const std::string_view prefix : {"NVIDIA ", "GeForce ", "Tesla ", "AMD "}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return std::string(name);
}

}  // namespace gpusonde
