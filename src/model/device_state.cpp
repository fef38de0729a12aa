#include "model/device_state.hpp"

#include <algorithm>
#include <map>

namespace gpusonde {
namespace {

// Our own figures. Below them, load without a process to its name is taken for a desktop's.
constexpr double kDesktopMemoryShare = 0.3;
constexpr double kDesktopMemoryMib = 2560;
constexpr double kDesktopUtilization = 30;

bool has_unreadable_cell(const Record& record) {
  for (size_t i = 0; i < record.manifest().outputs.size(); ++i) {
    if (is_unreadable(record.column(i))) return true;
  }
  return false;
}

// A job would find little of the memory that it shares with its neighbours.
bool is_crowded_out(const Device& device) {
  constexpr double kFullShare = 0.75;
  return device.memory_sharing == "partitions" &&
         device.memory_used_mib > kFullShare * device.memory_total_mib.value_or(0);
}

// Processes in another PID namespace are not listed, but their load shows.
bool is_under_load(const Device& device) {
  const double most_mib =
      std::min(kDesktopMemoryMib, kDesktopMemoryShare * device.memory_total_mib.value_or(0));
  return (device.memory_sharing.empty() && device.memory_used_mib > most_mib) ||
         device.utilization > kDesktopUtilization;
}

class DeviceJudge {
 public:
  DeviceJudge(const Result& result, std::vector<Device>& devices, DeviceIndex& index)
      : result_(result), devices_(devices), index_(index) {
    for (Device& device : devices) device.why = StateCause::kChecked;
  }

  void judge() {
    for (const Collection& collection : result_.collections) weigh(collection);
    for (const Alert& alert : result_.alerts) weigh(alert);
    for (const Pending& breach : result_.pending) {
      if (Device* device = find(breach.subject.device())) doubt(*device, StateCause::kPendingAlert);
    }
    for (Device& device : devices_) {
      if (!result_.out_of_service.empty()) doubt(device, StateCause::kOutOfService);
      if (!knows_holders(device)) doubt(device, StateCause::kHoldersUnknown);
      if (const Device* card = find(device.subject.parent)) {
        raise(device, card->level, card->watch);
        doubt(device, card->why);
        if (!card->holders.empty() || has_unplaced_load(*card))
          doubt(device, StateCause::kHoldersUnknown);
        if (device.holders.empty() && is_crowded_out(device)) doubt(device, StateCause::kNoMemory);
      }
    }
    for (Device& device : devices_) settle(device);
  }

 private:
  Device* find(std::string_view id) const {
    const auto position = index_.find(id);
    return position ? &devices_[*position] : nullptr;
  }

  // Until settle(), `why` is the weightiest reason for which the device would not be free.
  static void doubt(Device& device, StateCause cause) {
    if (cause != StateCause::kChecked && (device.why == StateCause::kChecked || cause < device.why))
      device.why = cause;
  }

  static void raise(Device& device, Level level, const std::string& watch) {
    if (level <= device.level) return;
    device.level = level;
    device.watch = watch;
  }

  // A collector that is skipped has nothing to look at, or never may, and `free` says so.
  void weigh(const Collection& collection) {
    const Manifest& manifest = *collection.manifest;
    if (collection.outcome() == Outcome::kSkipped || manifest.is_about_host) return;
    std::vector<bool> is_recorded(devices_.size());
    for (const Record& record : collection.records) {
      if (!manifest.is_of_devices()) break;
      if (const auto position = index_.find(record.id())) {
        is_recorded[*position] = true;
        weigh(record, devices_[*position]);
      }
    }
    const bool is_needed = manifest.is_default || manifest.is_default_in_views ||
                           manifest.lists_devices || manifest.subject == SubjectKind::kProcess;
    for (size_t position = 0; is_needed && position < devices_.size(); ++position) {
      Device& device = devices_[position];
      if (!manifest.vendor.empty() && manifest.vendor != device.vendor) continue;
      if (manifest.subject == SubjectKind::kPartition && device.subject.parent.empty()) continue;
      const bool is_left_out = manifest.subject == device.subject.kind &&
                               !manifest.vendor.empty() && !is_recorded[position];
      if (collection.failure || collection.partial || is_left_out || collection.doubts(device.id()))
        doubt(device, StateCause::kNotChecked);
    }
  }

  static void weigh(const Record& record, Device& device) {
    if (record.manifest().lists_devices && has_unreadable_cell(record))
      raise(device, Level::kUnknown, "");
    const CellView access = record.cell(Role::kAccess);
    if (text_in(access) == "prohibited") doubt(device, StateCause::kProhibited);
    if (text_in(access).starts_with("exclusive")) device.takes_one_process = true;
    if (is_unreadable(access)) doubt(device, StateCause::kNotChecked);
  }

  void weigh(const Alert& alert) {
    const Collection* source = result_.find(alert.collector);
    if (const Watch* watch = watch_of(result_, alert); watch != nullptr && watch->is_about_use)
      return;
    const Level level = alert.stale ? Level::kUnknown : alert.level;
    Device* own = find(alert.subject.device());
    if (own != nullptr && alert.subject.kind != SubjectKind::kProcess)
      raise(*own, level, alert.watch);
    // A vendor's alert on no one device may be about any of them.
    const bool is_about_all = own == nullptr && !alert.is_folded() && source != nullptr &&
                              !source->manifest->vendor.empty();
    if (!is_about_all && !alert.drains_host) return;
    for (Device& device : devices_) {
      const bool is_meant = is_about_all && device.vendor == source->manifest->vendor;
      if (is_meant || alert.drains_host) doubt(device, StateCause::kHostAlert);
      if (is_meant && device.presence == Presence::kUnseen && level == Level::kCritical)
        raise(device, level, alert.watch);
    }
  }

  // Whether a card that tells its own load is at work for none of its partitions' processes.
  bool has_unplaced_load(const Device& card) const {
    return card.utilization && is_under_load(card) &&
           std::ranges::none_of(devices_, [&](const Device& one) {
             return !one.holders.empty() && one.subject.parent == card.id();
           });
  }

  // Whether its vendor's processes were listed, and each is known to be on some device.
  bool knows_holders(const Device& device) {
    const auto [known, is_new] = knows_holders_.try_emplace(device.vendor, false);
    if (!is_new) return known->second;
    const auto is_placed = [&](const Record& process) { return find(process.parent()) != nullptr; };
    for (const Collection& one : result_.collections) {
      if (one.manifest->subject == SubjectKind::kProcess && one.manifest->vendor == device.vendor)
        known->second =
            !one.failure && std::all_of(one.records.begin(), one.records.end(), is_placed);
    }
    return known->second;
  }

  static void settle(Device& device) {
    const auto set = [&](DeviceState state, StateCause why) {
      device.state = state;
      device.why = why;
    };
    // No driver tells the load of a partition.
    const bool has_readings =
        (device.utilization || !device.subject.parent.empty()) &&
        ((device.memory_used_mib && device.memory_total_mib) || !device.memory_sharing.empty());
    device.is_well = device.why == StateCause::kChecked && device.level == Level::kOk &&
                     device.presence == Presence::kListed && has_readings && !device.has_partitions;
    if (device.level >= Level::kWarning) return set(DeviceState::kSick, StateCause::kAlert);
    if (device.presence != Presence::kListed)
      return set(DeviceState::kUnknown, StateCause::kUnseen);
    if (!device.holders.empty())
      return set(device.is_idle() ? DeviceState::kIdle : DeviceState::kBusy, StateCause::kProcess);
    if (device.has_partitions) return set(DeviceState::kUnknown, StateCause::kPartitioned);
    if (!has_readings) return set(DeviceState::kUnknown, StateCause::kNoReadings);
    if (is_under_load(device)) {
      const double own_mib = device.memory_sharing.empty() ? device.memory_used_mib.value_or(0) : 0;
      device.holders.push_back({"?", "", "", own_mib, {}});
      return set(DeviceState::kBusy, StateCause::kLoad);
    }
    if (device.level != Level::kOk) doubt(device, StateCause::kNotChecked);
    if (device.is_well && !device.reservers().empty())
      return set(DeviceState::kReserved, StateCause::kReserved);
    device.state = device.is_well ? DeviceState::kFree : DeviceState::kUnknown;
  }

  const Result& result_;
  std::vector<Device>& devices_;
  DeviceIndex& index_;
  std::map<std::string_view, bool> knows_holders_;  // By vendor.
};

}  // namespace

void judge_devices(const Result& result, std::vector<Device>& devices, DeviceIndex& index) {
  DeviceJudge(result, devices, index).judge();
}

}  // namespace gpusonde
