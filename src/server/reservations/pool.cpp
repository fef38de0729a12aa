#include "server/reservations/pool.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/devices.hpp"
#include "output/compat/inventory.hpp"
#include "output/views/holder_filter.hpp"
#include "output/views/style.hpp"

namespace gpusonde::reservations {

PoolHost PoolHost::of(const HostView& view, Seconds patience) {
  const Result& result = *view.result;
  PoolHost host;
  host.name = result.host;
  host.destination = result.destination.empty() ? result.host : result.destination;
  host.is_heard = view.runs > 0;
  host.is_withheld = !result.out_of_service.empty();
  host.is_only_tested = result.is_only_tested;
  if (host.is_withheld) host.doubt = "is " + result.out_of_service;
  if (result.failure() != nullptr)
    host.doubt = result.is_unreachable() ? "does not answer" : "cannot be checked";
  host.seen = result.time;
  host.expires = view.received + std::chrono::duration_cast<Deadline::duration>(view.life);
  host.life = view.life;
  host.patience = patience;
  const bool knows_processes = views::are_processes_known(result);
  const auto links = views::linked_cards_of(result);
  for (const Device& device : devices_of(result)) {
    if (!is_safe_in_shell(device.id()) || !is_safe_in_shell(device.selector_value()) ||
        !is_made_of(device.selector, "_"))
      continue;
    PoolCard& card = host.cards.emplace_back();
    card.id = device.id();
    card.key = key_of_card(card.id);
    card.model = device.model;
    card.lower_model = lower_case(device.model);
    card.selector = device.selector;
    card.selected_as = device.selected_as;
    card.is_one_per_job = device.is_one_per_job;
    if (device.subject.parent.empty()) card.index = device.index;
    if (device.card_index) card.partition = views::index_text(device);
    card.has_partitions = device.has_partitions;
    if (const auto linked = links.find(card.id); linked != links.end()) card.links = linked->second;
    card.memory_mib = device.memory_total_mib;
    card.free_memory_mib = device.memory_total_mib.value_or(0) - device.memory_used_mib.value_or(0);
    card.is_well = device.is_well;
    card.takes_one_process = device.takes_one_process;
    if (device.state == DeviceState::kSick) card.sickness = device.watch;
    card.shows_users = knows_processes && device.presence == Presence::kListed;
    if (device.presence == Presence::kListed) card.users = split(device.users(), ",");
  }
  return host;
}

const PoolCard* PoolHost::find(const std::string& id) const {
  const auto found = std::ranges::find(cards, id, &PoolCard::id);
  return found == cards.end() ? nullptr : &*found;
}

const PoolHost& Pool::put(PoolHost host) {
  PoolHost& own = hosts_[host.name];
  for (const PoolCard& card : own.cards) {
    const auto [first, last] = distrusted_.equal_range(card.key);
    const auto by_it =
        std::find_if(first, last, [&](const auto& one) { return one.second == own.name; });
    if (by_it != last) distrusted_.erase(by_it);
  }
  own = std::move(host);
  for (const PoolCard& card : own.cards) {
    if (own.is_withheld || !card.sickness.empty()) distrusted_.emplace(card.key, own.name);
  }
  return own;
}

void Pool::expire(Deadline now) {
  for (auto& [name, host] : hosts_) {
    if (now <= host.expires || !host.doubt.empty()) continue;
    host.doubt = "has not been checked in time";
    for (PoolCard& card : host.cards) {
      card.is_well = card.shows_users = false;
      card.users.clear();
    }
  }
}

const PoolHost* Pool::find(const std::string& name) const {
  const auto found = hosts_.find(name);
  return found == hosts_.end() ? nullptr : &found->second;
}

}  // namespace gpusonde::reservations
