#include "engine/watch/device_memory.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/hash.hpp"
#include "model/devices.hpp"

namespace gpusonde {
namespace {

constexpr size_t kMostRememberedHolders = 16;

using ListedDevices = std::map<std::string_view, KnownDevice*>;

constexpr std::array kRememberedNames{std::pair(Role::kModel, &KnownDevice::model),
                                      std::pair(Role::kSerial, &KnownDevice::serial),
                                      std::pair(Role::kAddress, &KnownDevice::address)};

void learn_names(const Record& record, KnownDevice& device) {
  if (const auto index = number_in(record.cell(Role::kIndex))) device.index = index;
  for (const auto& [role, name] : kRememberedNames) {
    if (const std::string_view text = text_in(record.cell(role)); !text.empty())
      device.*name = text;
  }
}

// Without memory and age, so that the stored state changes only when a job does.
void learn_holders(const Collection& processes, const ListedDevices& listed, const Result& result) {
  for (const auto& [id, device] : listed) {
    if (result.find(device->collector)->manifest->vendor == processes.manifest->vendor)
      device->holders.clear();
  }
  for (const Record& record : processes.records) {
    const auto device = listed.find(device_held_by(record));
    const auto holder = device == listed.end() ? std::nullopt : holder_of(record);
    if (!holder) continue;
    std::vector<Holder>& holders = device->second->holders;
    const Holder lasting{holder->user, holder->program, holder->job, 0, {}};
    if (holders.size() < kMostRememberedHolders &&
        std::find(holders.begin(), holders.end(), lasting) == holders.end())
      holders.push_back(lasting);
  }
}

// The instances of which an enabled watch says something, even that it cannot tell.
std::set<std::string_view> missed_in(const Result& result) {
  std::set<std::string_view> missed;
  for (const Alert& alert : result.alerts) missed.insert(alert.subject.id);
  for (const Collection& collection : result.collections) {
    for (const Finding& finding : collection.findings) {
      const auto raises = [&](const Watch& watch) {
        return watch.name == finding.watch && is_enabled(watch);
      };
      if (finding.absence != Absence::kNone &&
          std::any_of(collection.watches->begin(), collection.watches->end(), raises))
        missed.insert(finding.instance);
    }
  }
  return missed;
}

// Moves the listed devices to the front, in their order, and returns how many they are.
size_t sort_listed_first(const Result& result, std::vector<KnownDevice>& known) {
  size_t count = 0;
  for (const Collection& collection : result.collections) {
    if (!collection.manifest->lists_devices) continue;
    for (const Record& record : collection.records) {
      if (!is_device(record.kind())) continue;
      const auto is_it = [&](const KnownDevice& one) { return one.subject.id == record.id(); };
      auto found = std::find_if(known.begin() + static_cast<long>(count), known.end(), is_it);
      if (found == known.end()) {
        found = known.emplace(found);
        found->subject = record.subject();
        found->collector = collection.manifest->name;
      }
      if (&*found != &known[count]) std::swap(*found, known[count]);
      learn_names(record, known[count++]);
    }
  }
  return count;
}

void learn_from_others(const Result& result, std::span<KnownDevice> devices) {
  ListedDevices listed;
  for (const Collection& collection : result.collections) {
    const Manifest& manifest = *collection.manifest;
    const bool is_of_processes = manifest.subject == SubjectKind::kProcess;
    if (collection.failure || collection.is_kept || manifest.lists_devices ||
        (!is_of_processes && !manifest.is_of_devices()))
      continue;
    for (size_t i = listed.size(); i < devices.size(); ++i)
      listed[devices[i].subject.id] = &devices[i];
    if (is_of_processes) learn_holders(collection, listed, result);
    for (const Record& record : collection.records) {
      const auto device = is_of_processes ? listed.end() : listed.find(record.id());
      if (device != listed.end()) learn_names(record, *device->second);
    }
  }
}

// Of all that the functions above learn from.
size_t hash_of_witnesses(const Result& result) {
  Hash hash;
  for (const Collection& collection : result.collections) {
    const Manifest& manifest = *collection.manifest;
    const bool is_of_processes = manifest.subject == SubjectKind::kProcess;
    if (!is_of_processes && !manifest.is_of_devices()) continue;
    hash.add(manifest.name).add(collection.failure || collection.is_kept ? 0 : 1);
    for (const Record& record : collection.records) {
      hash.add(device_held_by(record));
      if (!is_of_processes) {
        hash.add(record.id())
            .add(std::hash<std::optional<double>>()(number_in(record.cell(Role::kIndex))));
        for (const auto& [role, name] : kRememberedNames) hash.add(text_in(record.cell(role)));
      } else if (const auto holder = holder_of(record)) {
        hash.add(holder->user).add(holder->program).add(holder->job);
      }
    }
  }
  return hash.value();
}

void settle_unlisted(Result& result, std::vector<KnownDevice>& known, size_t listed) {
  const std::set<std::string_view> missed = missed_in(result);
  const auto has_left = [&](const KnownDevice& device) {
    const Collection* list = result.find(device.collector);
    return list != nullptr && !list->has_failed() && !list->partial &&
           !missed.contains(device.subject.id);
  };
  known.erase(std::remove_if(known.begin() + static_cast<long>(listed), known.end(), has_left),
              known.end());
  for (const KnownDevice& device : std::span(known).subspan(listed)) {
    if (result.find(device.collector) != nullptr) result.unlisted.push_back(device);
  }
}

}  // namespace

const std::vector<KnownDevice>& DeviceMemory::all() const {
  static const std::vector<KnownDevice> kNone;
  return list_ ? list_->devices : kNone;
}

void DeviceMemory::replace(std::vector<KnownDevice> devices) {
  if (!list_ || devices != all()) list_ = std::make_shared<List>(List{0, std::move(devices)});
}

void DeviceMemory::learn_from(Result& result) {
  const size_t witnesses = hash_of_witnesses(result);
  if (list_ && list_->settled_by == witnesses) return;
  std::vector<KnownDevice> known = all();
  const size_t listed = sort_listed_first(result, known);
  learn_from_others(result, std::span(known).first(listed));
  const bool lists_all = listed == known.size();
  if (!lists_all) settle_unlisted(result, known, listed);
  replace(std::move(known));
  if (lists_all) list_->settled_by = witnesses;
}

}  // namespace gpusonde
