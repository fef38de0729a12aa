#include "engine/fleet/drift.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpusonde::fleet {
namespace {

// Our own figures. With more odd hosts than a tenth, a roll-out is taken to be under way.
constexpr size_t kFewestHosts = 4;
constexpr size_t kHostsForEachOddOne = 10;
constexpr std::chrono::hours kRollOutPause{1};

// Only consumer cards lack a serial number.
bool is_comparable(const Trait& trait, const Device& card) {
  return (!trait.depends_on_maker || !card.serial.empty()) &&
         (!trait.has_own_watch || card.level < Level::kWarning);
}

// By the name of each group that the host is in.
std::map<std::string, std::string> values_by_group(const Trait& trait, const std::string& label,
                                                   const std::vector<Device>& devices) {
  std::map<std::string, std::string> by_model =
      values_by_model(trait, devices, [&](const Device& one) { return is_comparable(trait, one); });
  if (label.empty()) return by_model;
  std::map<std::string, std::string> values;
  for (auto& [model, value] : by_model) {
    const std::string& vendor = std::ranges::find(devices, model, &Device::model)->vendor;
    values[(trait.is_of_host ? vendor + " cards" : model) + " and " + label] = std::move(value);
  }
  return values;
}

std::set<std::string> kinships_of(const std::string& label, const std::vector<Device>& devices) {
  std::set<std::string> kinships;
  for (const Device& card : devices) kinships.insert(label.empty() ? card.model : label);
  return kinships;
}

}  // namespace

Drift::Member Drift::join(const Trait& trait, const std::string& name, const std::string& value) {
  const auto [group, is_new] = groups_.try_emplace(fmt::format("{}\n{}", trait.name, name));
  if (is_new) {
    group->second.trait = &trait;
    group->second.name = name;
  }
  ++group->second.hosts;
  const auto shared = group->second.hosts_by_value.try_emplace(value, 0).first;
  ++shared->second;
  return {group, shared};
}

void Drift::leave(const Member& member) {
  Group& group = member.group->second;
  if (--member.value->second == 0) group.hosts_by_value.erase(member.value);
  if (--group.hosts == 0) groups_.erase(member.group);
}

void Drift::note_change(Group& group, const std::string& host, Deadline now) {
  if (!group.last_changed_host.empty() && group.last_changed_host != host &&
      now - group.last_change < kRollOutPause)
    group.last_roll_out = now;
  group.last_changed_host = host;
  group.last_change = now;
}

void Drift::note(const std::string& host, const std::string& label,
                 const std::vector<Device>& devices, Deadline now) {
  awaited_.erase(host);
  std::vector<Member>& members = members_[host];
  const std::vector<Member> before = std::exchange(members, {});
  members.reserve(kTraits.size());
  for (const Trait& trait : kTraits) {
    for (const auto& [name, value] : values_by_group(trait, label, devices)) {
      const Member& member = members.emplace_back(join(trait, name, value));
      const auto old = std::ranges::find(before, member.group, &Member::group);
      if (old != before.end() && old->value != member.value)
        note_change(member.group->second, host, now);
    }
  }
  for (const Member& old : before) leave(old);
  if (members.empty()) members_.erase(host);
}

void Drift::await(const std::string& host, const std::string& label,
                  const std::vector<Device>& devices) {
  awaited_[host] = kinships_of(label, devices);
}

bool Drift::lacks_peers(const std::string& host, const std::string& label,
                        const std::vector<Device>& devices) const {
  const auto own = members_.find(host);
  const auto is_full = [](const Member& one) { return one.group->second.hosts >= kFewestHosts; };
  if (own != members_.end() && std::ranges::any_of(own->second, is_full)) return false;
  const std::set<std::string> kinships = kinships_of(label, devices);
  return std::ranges::any_of(awaited_, [&](const auto& other) {
    return std::ranges::find_first_of(other.second, kinships) != other.second.end();
  });
}

std::string Drift::find(const std::string& host, bool is_raised, Deadline now) const {
  const auto own = members_.find(host);
  if (own == members_.end()) return {};
  std::vector<std::string> sentences;
  for (const auto& [entry, value] : own->second) {
    const Group& group = entry->second;
    if (2 * value->second > group.hosts) continue;
    const auto& [usual, alike] = *std::ranges::max_element(
        group.hosts_by_value, {}, [](const auto& one) { return one.second; });
    const size_t few = std::max<size_t>(1, group.hosts / kHostsForEachOddOne);
    const bool is_rare = group.hosts >= kFewestHosts && group.hosts - alike <= few;
    const bool is_rolling_out = group.last_roll_out && now - *group.last_roll_out < kRollOutPause;
    if (alike == value->second || (!is_raised && (!is_rare || is_rolling_out))) continue;
    sentences.push_back(fmt::format("Its {} is {}, against {} on {} of the {} hosts with {}",
                                    group.trait->name, value->first, usual, alike, group.hosts,
                                    group.name));
  }
  return joined(sentences, ". ");
}

}  // namespace gpusonde::fleet
