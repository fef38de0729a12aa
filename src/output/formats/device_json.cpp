#include "output/formats/device_json.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "model/reading.hpp"

namespace gpusonde {
namespace {

void add_text(Json& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

std::string device_text(const Json& object, const char* key) {
  return printable(object.value(key, ""), limits::kCellBytes);
}

std::optional<double> reading_in(const Json& object, const char* key) {
  if (!object.contains(key)) return std::nullopt;
  const auto number = object[key].get<double>();
  return is_reading(number) ? std::optional(number) : std::nullopt;
}

// A word of a later release gives the fallback.
template <typename Enum, size_t Count>
Enum word_in(const Json& object, const char* key, const std::array<std::string_view, Count>& names,
             Enum fallback) {
  const auto* found = std::find(names.begin(), names.end(), device_text(object, key));
  return found == names.end() ? fallback : static_cast<Enum>(found - names.begin());
}

}  // namespace

Json to_json(const Booking& booking) {
  Json object{{"id", booking.id},
              {"user", booking.user},
              {"state", booking.has_begun ? "active" : "booked"},
              {"shared", booking.is_shared},
              {"from", format_time(booking.from)},
              {"until", format_time(booking.until)}};
  if (!booking.intruders.empty()) object["intruders"] = booking.intruders;
  return object;
}

Json to_json(const Device& device) {
  constexpr size_t kOwnFields = 12;
  Json object = json_object(kOwnFields + kDeviceNames.size() + kDeviceNumbers.size());
  object["id"] = device.id();
  object["kind"] = name_of(device.subject.kind);
  add_text(object, "parent", device.subject.parent);
  add_text(object, "vendor", device.vendor);
  add_text(object, "selector", device.selector);
  object["presence"] = name_of(device.presence);
  object["state"] = name_of(device.state);
  object["why"] = name_of(device.why);
  object["level"] = name_of(device.level);
  add_text(object, "watch", device.watch);
  if (device.has_partitions) object["partitioned"] = true;
  for (const DeviceName& name : kDeviceNames) add_text(object, name.field, device.*name.member);
  for (const DeviceNumber& number : kDeviceNumbers) {
    if (const auto value = device.*number.member) object[number.field] = json_number(*value);
  }
  for (const Holder& holder : device.holders) {
    Json one{{"user", holder.user}};
    add_text(one, "program", holder.program);
    add_text(one, "job", holder.job);
    if (holder.memory_mib > 0) one["memory_mib"] = json_number(holder.memory_mib);
    if (holder.age_seconds) one["age_seconds"] = json_number(*holder.age_seconds);
    object["holders"].push_back(std::move(one));
  }
  if (device.is_well && !device.holders.empty()) object["well"] = true;
  if (device.takes_one_process) object["exclusive"] = true;
  if (device.is_one_per_job) object["one_per_job"] = true;
  if (device.card_index) object["parent_index"] = json_number(*device.card_index);
  for (const Booking& booking : device.bookings) object["reservations"].push_back(to_json(booking));
  return object;
}

Device device_from(const Json& object) {
  Device device;
  device.subject = {subject_kind_named(device_text(object, "kind")), device_text(object, "id"),
                    device_text(object, "parent")};
  device.vendor = device_text(object, "vendor");
  device.selector = device_text(object, "selector");
  device.presence = word_in(object, "presence", kPresenceNames, Presence::kUnseen);
  device.state = word_in(object, "state", kDeviceStateNames, DeviceState::kUnknown);
  device.why = word_in(object, "why", kStateCauseNames, StateCause::kNotChecked);
  device.level = level_named(device_text(object, "level")).value_or(Level::kUnknown);
  device.watch = device_text(object, "watch");
  device.has_partitions = object.contains("partitioned");
  for (const DeviceName& name : kDeviceNames) device.*name.member = device_text(object, name.field);
  for (const DeviceNumber& number : kDeviceNumbers)
    device.*number.member = reading_in(object, number.field);
  for (const Json& one : object.value("holders", Json::array())) {
    device.holders.push_back({device_text(one, "user"), device_text(one, "program"),
                              device_text(one, "job"), reading_in(one, "memory_mib").value_or(0),
                              reading_in(one, "age_seconds")});
  }
  device.is_well = object.contains("well") || device.state == DeviceState::kFree ||
                   device.state == DeviceState::kReserved;
  device.takes_one_process = object.contains("exclusive");
  device.is_one_per_job = object.contains("one_per_job");
  device.card_index = reading_in(object, "parent_index");
  for (const Json& one : object.value("reservations", Json::array())) {
    device.bookings.push_back({device_text(one, "id"), device_text(one, "user"), device.id(),
                               parse_time(device_text(one, "from")).value_or(Time()),
                               parse_time(device_text(one, "until")).value_or(Time()),
                               one.value("shared", false), device_text(one, "state") == "active"});
    for (const Json& user : one.value("intruders", Json::array()))
      device.bookings.back().intruders.push_back(
          printable(user.get<std::string>(), limits::kCellBytes));
  }
  return device;
}

}  // namespace gpusonde
