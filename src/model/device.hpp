// A card or a partition as people think of it: its names, who is on it, and whether it can be used.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/level.hpp"
#include "model/manifest.hpp"
#include "model/subject.hpp"

namespace gpusonde {

struct Result;

struct Holder {
  std::string user;  // "?" if it is hidden.
  std::string program;
  std::string job;  // "812", "pod:UID", "pod:NAMESPACE/NAME" or "container:ID".
  double memory_mib = 0;
  std::optional<double> age_seconds;

  bool operator==(const Holder&) const = default;
};

// A reservation of one device, as a server tells of it.
struct Booking {
  std::string id;
  std::string user;
  std::string device;
  Time from;
  Time until;
  bool is_shared = false;
  bool has_begun = false;
  std::vector<std::string> intruders = {};  // The other users on any of its cards.

  bool operator==(const Booking&) const = default;
};

// What is remembered of a device between runs, so that it keeps this when it is lost.
struct KnownDevice {
  Subject subject;
  std::string collector;  // That lists it.
  std::optional<double> index;
  std::string model;
  std::string serial;
  std::string address;
  std::vector<Holder> holders;

  // The holders' names, in order. That of a pod's process is no account of the site's.
  std::vector<std::string> accounts() const;
  bool operator==(const KnownDevice&) const = default;
};

enum class Presence {
  kListed,
  kGone,    // Lost or vanished. Its names and holders are the last that were known.
  kUnseen,  // Likewise, but this run could not tell whether it is there.
};

enum class DeviceState {
  kFree,
  kBusy,
  kIdle,  // Held by a process, and doing nothing.
  kSick,
  kUnknown,
  kReserved,  // It would be free.
};

// Why a device has its state.
enum class StateCause {
  kChecked,  // Every check found it well and unused.
  kAlert,
  kProcess,
  kLoad,  // Of processes that are not listed.
  kUnseen,
  kPartitioned,
  kOutOfService,
  kHostAlert,
  kPendingAlert,
  kProhibited,
  kNoReadings,
  kNotChecked,
  kHoldersUnknown,
  kNoMemory,  // Other partitions have taken what it shares with them.
  kReserved,
};

inline constexpr std::array<std::string_view, 3> kPresenceNames{"listed", "gone", "unseen"};
inline constexpr std::array<std::string_view, 6> kDeviceStateNames{"free", "busy",    "idle",
                                                                   "sick", "unknown", "reserved"};
inline constexpr std::array<std::string_view, 15> kStateCauseNames{
    "checked",     "alert",          "process",         "load",          "unseen",
    "partitioned", "out-of-service", "host-alert",      "pending-alert", "prohibited",
    "no-readings", "not-checked",    "holders-unknown", "no-memory",     "reserved"};

std::string_view name_of(Presence presence);
std::string_view name_of(DeviceState state);
std::string_view name_of(StateCause cause);

struct Device : KnownDevice {
  const Result* result = nullptr;
  std::string vendor;
  std::string selector;  // The environment variable that gives it to a job.
  std::string firmware;
  std::string driver;
  std::string ecc_mode;
  std::string selected_as;              // What stands for it in `selector`. Empty if its id does.
  std::string memory_sharing;           // "host" or "partitions", if their use shows in its memory.
  std::optional<double> card_index;     // Of a partition's card.
  std::optional<double> share_percent;  // Of its card.

  std::optional<double> utilization;
  std::optional<double> memory_used_mib;
  std::optional<double> memory_total_mib;
  std::optional<double> temperature;
  std::optional<double> power;
  std::optional<double> memory_temperature;
  std::optional<double> clock_mhz;
  std::optional<double> fan;
  std::optional<double> power_limit;
  std::optional<double> links;

  Presence presence = Presence::kListed;
  DeviceState state = DeviceState::kUnknown;
  StateCause why = StateCause::kNotChecked;
  bool has_partitions = false;  // Totals then count those in its place.
  Level level = Level::kOk;
  std::string watch;     // Its gravest alert's.
  bool is_well = false;  // Every check found it so, whoever is on it.
  bool takes_one_process = false;
  bool is_one_per_job = false;    // A job that has it can use no other device.
  std::vector<Booking> bookings;  // Those that have begun, and the next.

  const std::string& id() const { return subject.id; }
  const std::string& selector_value() const { return selected_as.empty() ? id() : selected_as; }
  // 1 for a card, and less for a partition.
  double share() const { return share_percent.value_or(100) / 100; }
  bool is_idle() const;
  // Why it is neither free nor busy, in a few words. Empty unless its state word is "unknown".
  std::string_view doubt() const;
  // "free", "busy", "idle", "reserved", "unknown", "partitioned", "withheld", or the alert's watch.
  std::string state_word() const;
  std::string users() const;
  // Those whose reservations have begun.
  std::vector<std::string> reservers() const;
};

struct DeviceName {
  Role role;
  std::string Device::*member;
  const char* field;  // In JSON.
};
inline constexpr std::array<DeviceName, 8> kDeviceNames{{
    {Role::kModel, &Device::model, "model"},
    {Role::kSerial, &Device::serial, "serial"},
    {Role::kAddress, &Device::address, "address"},
    {Role::kFirmware, &Device::firmware, "firmware"},
    {Role::kDriver, &Device::driver, "driver"},
    {Role::kEccMode, &Device::ecc_mode, "ecc_mode"},
    {Role::kSelectedAs, &Device::selected_as, "selected_as"},
    {Role::kMemorySharing, &Device::memory_sharing, "memory_sharing"},
}};

struct DeviceNumber {
  Role role;
  std::optional<double> Device::*member;
  const char* field;
};
inline constexpr std::array<DeviceNumber, 12> kDeviceNumbers{{
    {Role::kIndex, &Device::index, "index"},
    {Role::kUtilization, &Device::utilization, "utilization_percent"},
    {Role::kMemoryUsed, &Device::memory_used_mib, "memory_used_mib"},
    {Role::kMemoryTotal, &Device::memory_total_mib, "memory_total_mib"},
    {Role::kTemperature, &Device::temperature, "temperature_celsius"},
    {Role::kPower, &Device::power, "power_watts"},
    {Role::kMemoryTemperature, &Device::memory_temperature, "memory_temperature_celsius"},
    {Role::kClock, &Device::clock_mhz, "clock_mhz"},
    {Role::kFan, &Device::fan, "fan_percent"},
    {Role::kShare, &Device::share_percent, "share_percent"},
    {Role::kPowerLimit, &Device::power_limit, "power_limit_watts"},
    {Role::kLinkCount, &Device::links, "links"},
}};

// Whether what a user typed is that job: its id, a pod's name, or the start of a container's id.
bool names_job(std::string_view typed, std::string_view job);

// "RTX 4090" for "NVIDIA GeForce RTX 4090".
std::string short_model(std::string_view name);

}  // namespace gpusonde
