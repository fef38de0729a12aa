#include "output/views/free.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/json_value.hpp"
#include "output/views/style.hpp"

namespace gpusonde::views {
namespace {

double free_memory_mib(const Device& card) {
  return card.memory_total_mib.value_or(0) - card.memory_used_mib.value_or(0);
}

const std::string& ssh_destination_of(const Result& result) {
  return result.destination.empty() ? result.host : result.destination;
}

bool is_on_offer(const Device& card, const Wish& wish) {
  constexpr double kLeastToShareMib = 1024;
  return card.state == DeviceState::kFree ||
         (wish.can_share && card.is_well && !card.takes_one_process && card.reservers().empty() &&
          free_memory_mib(card) >= kLeastToShareMib);
}

// One card may be seen under several names of its host, and not alike under each.
std::set<std::string> cards_seen_in_use_or_sick(const Results& results, const Wish& wish) {
  std::set<std::string> uuids;
  for (const Result* result : results) {
    const bool is_to_be_drained = !result->out_of_service.empty() ||
                                  std::any_of(result->alerts.begin(), result->alerts.end(),
                                              [](const Alert& one) { return one.drains_host; });
    for (const Device& card : devices_of(*result)) {
      if (is_to_be_drained || (!is_on_offer(card, wish) && card.state != DeviceState::kUnknown))
        uuids.insert(card.id());
    }
  }
  return uuids;
}

size_t users_on(const std::vector<Device>& cards) {
  size_t users = 0;
  for (const Device& card : cards) users += split(card.users(), ",").size();
  return users;
}

}  // namespace

Offers find_free(const Results& results, const Wish& wish) {
  Offers offers;
  const std::string model = "*" + lower_case(wish.model) + "*";
  std::set<std::string> taken = cards_seen_in_use_or_sick(results, wish);
  for (const Result* result : results) {
    // One job cannot mix vendors.
    std::map<std::pair<std::string, size_t>, std::vector<Device>> by_selector;
    for (Device& card : devices_of(*result)) {
      if (is_on_offer(card, wish) && free_memory_mib(card) >= wish.min_memory_mib &&
          matches_wildcard(model, lower_case(card.model)) && !taken.contains(card.id()) &&
          is_safe_in_shell(card.id()) && is_safe_in_shell(card.selector_value()) &&
          is_made_of(card.selector, "_")) {
        const size_t own_line = card.is_one_per_job ? by_selector.size() + 1 : 0;
        by_selector[{card.selector, own_line}].push_back(std::move(card));
      }
    }
    for (auto& [selector, cards] : by_selector) {
      if (cards.size() < wish.count.value_or(1)) continue;
      for (const Device& card : cards) taken.insert(card.id());
      offers.push_back(std::move(cards));
    }
  }
  std::stable_sort(offers.begin(), offers.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  for (std::vector<Device>& cards : offers) {
    if (!wish.count) break;
    std::stable_sort(cards.begin(), cards.end(), [](const Device& a, const Device& b) {
      return std::pair(a.holders.empty(), free_memory_mib(a)) >
             std::pair(b.holders.empty(), free_memory_mib(b));
    });
    cards.resize(*wish.count);
  }
  if (wish.can_share) std::ranges::stable_sort(offers, {}, users_on);
  return offers;
}

std::string ids_of(const std::vector<Device>& cards) {
  std::vector<std::string> uuids;
  uuids.reserve(cards.size());
  for (const Device& card : cards) uuids.push_back(card.selector_value());
  return joined(uuids, ",");
}

std::string free_lines(const Offers& offers) {
  Grid grid;
  for (const std::vector<Device>& cards : offers) {
    grid.add(
        {ssh_destination_of(*cards.front().result), cards.front().selector + "=" + ids_of(cards)});
  }
  return grid.text();
}

std::string caveats_of(const Offers& offers) {
  std::map<std::string, std::vector<std::string>> hosts;
  for (const std::vector<Device>& cards : offers) {
    const Result& result = *cards.front().result;
    for (const Collection& collection : result.collections) {
      if (collection.outcome() == Outcome::kSkipped && collection.has_reason(Reason::kNoPermission))
        hosts[collection.manifest->name].push_back(result.host);
    }
  }
  std::string text;
  for (const auto& [collector, names] : hosts) {
    text += "Not checked, for lack of permission: " + collector + " on " +
            shortened(fold_hosts(names), 200) + ". 'gpusonde status' tells the fix.\n";
  }
  std::vector<std::string> booked;
  for (const std::vector<Device>& cards : offers) {
    for (const Device& card : cards) {
      if (!card.bookings.empty())
        booked.push_back(card.result->host + " GPU " + index_text(card) + " (" +
                         bookings_text(card) + ")");
    }
  }
  return booked.empty()
             ? text
             : text + "Reserved for later: " + shortened(joined(booked, ", "), 400) + ".\n";
}

std::string free_json(const Offers& offers) {
  Json hosts = Json::array();
  for (const std::vector<Device>& cards : offers) {
    Json gpus = Json::array();
    for (const Device& card : cards) {
      gpus.push_back({{"uuid", card.id()},
                      {"model", card.model},
                      {"memory_free_mib", json_number(free_memory_mib(card))}});
      if (card.index) gpus.back()["index"] = json_number(*card.index);
      if (!card.subject.parent.empty()) gpus.back()["parent"] = card.subject.parent;
      if (!card.holders.empty()) gpus.back()["users"] = split(card.users(), ",");
      if (!card.bookings.empty())
        gpus.back()["reserved_from"] = format_time(card.bookings.front().from);
    }
    hosts.push_back({{"host", cards.front().result->host},
                     {"ssh", ssh_destination_of(*cards.front().result)},
                     {lower_case(cards.front().selector), ids_of(cards)},
                     {"selector", cards.front().selector},
                     {"gpus", std::move(gpus)}});
  }
  return json_text(hosts) + "\n";
}

}  // namespace gpusonde::views
