#include "model/devices.hpp"

#include <algorithm>
#include <map>

#include "model/device_index.hpp"
#include "model/device_state.hpp"

namespace gpusonde {
namespace {

constexpr double kDesktopProgramMib = 1024;
constexpr double kIdleMpsServerMib = 128;  // It takes about 30, and before Volta its clients' too.

// Parts of a desktop that the driver also lists as computing.
bool is_desktop(const Holder& holder) {
  constexpr std::array<std::string_view, 9> kPrograms{
      "Xorg",     "Xwayland",          "gnome-shell", "gnome-remote-desktop-daemon", "kwin_wayland",
      "kwin_x11", "mutter-x11-frames", "nautilus",    "snapd-desktop-integration"};
  return holder.memory_mib <= kDesktopProgramMib &&
         std::find(kPrograms.begin(), kPrograms.end(), holder.program) != kPrograms.end();
}

// The server of CUDA's Multi-Process Service stays on a card after its last client has left.
bool is_waiting_for_clients(const Holder& holder, const Device& device) {
  return holder.program == "nvidia-cuda-mps-server" && holder.memory_mib <= kIdleMpsServerMib &&
         device.is_idle();
}

// The first collector that gives a name or a reading has the say.
void take_cells(const Record& record, Device& device) {
  for (const DeviceName& name : kDeviceNames) {
    if (record.manifest().index_of(name.role) && (device.*name.member).empty())
      device.*name.member = format_cell(record.cell(name.role));
  }
  for (const DeviceNumber& number : kDeviceNumbers) {
    if (record.manifest().index_of(number.role) && !(device.*number.member))
      device.*number.member = number_in(record.cell(number.role));
  }
}

class DeviceList {
 public:
  explicit DeviceList(const Result& result) : result_(result) {
    for (const bool lists_devices : {true, false}) {
      for (const Collection& collection : result.collections) {
        if (collection.manifest->lists_devices == lists_devices) add_records(collection);
      }
    }
    for (const KnownDevice& known : result.unlisted) add_unlisted(known);
    for (const Alert& alert : result.alerts) add_subject_of(alert);
    for (const Collection& collection : result.collections) add_details(collection);
    for (const Booking& booking : result.bookings) {
      if (Device* device = find(booking.device)) device->bookings.push_back(booking);
    }
    for (Device& device : devices) {
      if (Device* card = find(device.subject.parent)) {
        card->has_partitions = true;
        device.card_index = card->index;
      }
      if (result.partly_left_out.contains(device.id())) device.has_partitions = true;
    }
  }

  std::vector<Device> devices;
  DeviceIndex positions;

 private:
  Device* find(std::string_view id) {
    const auto position = positions.find(id);
    return position ? &devices[*position] : nullptr;
  }

  // `id` must live as long as the result.
  Device& add(std::string_view id, Subject subject, const Collection* source, Presence presence) {
    positions.add(id);
    Device& device = devices.emplace_back();
    device.result = &result_;
    device.subject = std::move(subject);
    device.presence = presence;
    if (source == nullptr) return device;
    device.collector = source->manifest->name;
    device.vendor = source->manifest->vendor;
    device.selector = source->manifest->selector;
    device.is_one_per_job = source->manifest->is_one_per_job;
    return device;
  }

  void add_records(const Collection& collection) {
    if (!collection.manifest->is_of_devices()) return;
    if (devices.empty()) devices.reserve(collection.records.size());
    for (const Record& record : collection.records) {
      if (!is_device(record.kind())) continue;
      Device* known = find(record.id());
      // What was kept from an earlier run does not prove that a device is still there.
      if (known == nullptr && collection.is_kept && !collection.manifest->lists_devices) continue;
      take_cells(record, known != nullptr
                             ? *known
                             : add(record.id(), record.subject(), &collection, Presence::kListed));
    }
  }

  void add_unlisted(const KnownDevice& known) {
    if (find(known.subject.id) != nullptr) return;
    KnownDevice& device =
        add(known.subject.id, known.subject, result_.find(known.collector), Presence::kUnseen);
    device = known;
  }

  void add_subject_of(const Alert& alert) {
    if (!alert.subject.is_device()) return;
    Device* known = find(alert.subject.id);
    Device& device = known != nullptr ? *known
                                      : add(alert.subject.id, alert.subject,
                                            result_.find(alert.collector), Presence::kUnseen);
    if (device.presence == Presence::kListed) return;
    if (!alert.stale && alert.is_of_gone_device()) device.presence = Presence::kGone;
    if (const auto index = alert.identity.find("index");
        index != alert.identity.end() && !device.index)
      device.index = parse_number(index->second.front());
  }

  void add_details(const Collection& collection) {
    const Manifest& manifest = *collection.manifest;
    if (manifest.subject == SubjectKind::kProcess) return add_holders(collection);
    if (manifest.subject == SubjectKind::kLink) return count_links(collection);
    const auto has_role = [&](const DeviceName& name) { return manifest.index_of(name.role); };
    if (std::none_of(kDeviceNames.begin(), kDeviceNames.end(), has_role)) return;
    for (const Record& record : collection.records) {
      if (Device* device = manifest.is_of_devices() ? nullptr : find(record.id()))
        take_cells(record, *device);
      if (record.id() != kHostInstance) continue;
      for (Device& device : devices) {
        if (device.vendor == manifest.vendor && device.driver.empty())
          device.driver = format_cell(record.cell(Role::kDriver));
      }
    }
  }

  void count_links(const Collection& links) {
    if (links.partial || (links.records.empty() && !links.has_reason(Reason::kNotApplicable)))
      return;
    for (Device& device : devices) {
      if (device.vendor == links.manifest->vendor && device.presence == Presence::kListed &&
          device.subject.parent.empty() && !links.doubts(device.id()))
        device.links = 0;
    }
    for (const Record& link : links.records) {
      if (Device* card = find(link.parent()); card != nullptr && card->links) ++*card->links;
    }
  }

  void add_holders(const Collection& processes) {
    for (const Record& record : processes.records) {
      Device* device = find(device_held_by(record));
      if (device == nullptr || device->presence != Presence::kListed) continue;
      auto holder = holder_of(record);
      if (const auto name = result_.pod_names.find(format_cell(record.cell(Role::kPod)));
          holder && name != result_.pod_names.end())
        holder->job = "pod:" + name->second;
      if (holder && !is_waiting_for_clients(*holder, *device))
        device->holders.push_back(std::move(*holder));
    }
  }

  const Result& result_;
};

void put_partitions_after_cards(std::vector<Device>& devices) {
  if (std::ranges::none_of(devices, &Device::has_partitions)) return;
  std::map<std::string, size_t> places;
  for (const Device& device : devices) places.emplace(device.id(), places.size());
  std::ranges::stable_sort(devices, {}, [&](const Device& one) {
    const auto card = places.find(one.subject.parent);
    return card == places.end() ? std::pair(places.at(one.id()), 0) : std::pair(card->second, 1);
  });
}

}  // namespace

std::string_view device_held_by(const Record& process) {
  const std::string_view partition = text_in(process.cell(Role::kPartition));
  return partition.empty() ? process.parent() : partition;
}

std::optional<Holder> holder_of(const Record& process) {
  Holder holder{format_cell(process.cell(Role::kUser)), format_cell(process.cell(Role::kProgram)),
                "", number_in(process.cell(Role::kMemoryUsed)).value_or(0),
                number_in(process.cell(Role::kAge))};
  if (is_desktop(holder)) return std::nullopt;
  if (holder.user.empty()) holder.user = "?";
  for (const auto& [role, prefix] : {std::pair(Role::kContainer, "container:"),
                                     std::pair(Role::kPod, "pod:"), std::pair(Role::kJob, "")}) {
    if (const std::string id = format_cell(process.cell(role)); !id.empty())
      holder.job = prefix + id;
  }
  return holder;
}

std::vector<Device> devices_of(const Result& result) {
  if (result.served_devices) {
    std::vector<Device> devices = *result.served_devices;
    for (Device& device : devices) device.result = &result;
    return devices;
  }
  DeviceList list(result);
  judge_devices(result, list.devices, list.positions);
  put_partitions_after_cards(list.devices);
  return std::move(list.devices);
}

std::vector<Device> shown_devices_of(const Result& result) {
  std::vector<Device> devices = devices_of(result);
  if (result.failure() != nullptr)
    std::erase_if(devices, [](const Device& one) { return one.why == StateCause::kUnseen; });
  return devices;
}

std::vector<DeviceCell> cells_of(const Device& device) {
  std::vector<DeviceCell> cells;
  for (const Collection& collection : device.result->collections) {
    const std::vector<Output>& outputs = collection.manifest->outputs;
    const auto record = std::ranges::find(collection.records, device.id(), &Record::id);
    for (size_t i = 0; i < outputs.size() && record != collection.records.end(); ++i)
      cells.push_back({outputs[i], record->column(i)});
  }
  return cells;
}

std::map<std::string, std::set<std::string>> cards_by_pod(const Result& result) {
  std::map<std::string, std::set<std::string>> cards;
  for (const Collection& collection : result.collections) {
    if (!collection.manifest->index_of(Role::kPod)) continue;
    for (const Record& record : collection.records) {
      const std::string pod = format_cell(record.cell(Role::kPod));
      if (!pod.empty() && !record.parent().empty()) cards[pod].emplace(record.parent());
    }
  }
  return cards;
}

void count_devices(const std::vector<Device>& devices, DeviceCounts& counts) {
  for (const Device& device : devices) {
    if (!device.has_partitions) ++counts.at(static_cast<size_t>(device.state));
  }
}

}  // namespace gpusonde
