#include "views/free.hpp"

#include <algorithm>

#include "format/grid.hpp"
#include "format/json_value.hpp"
#include "model/text.hpp"

namespace gpusonde::views {
namespace {

double free_memory_mib(const Card& card) {
  return card.memory_total_mib.value_or(0) - card.memory_used_mib.value_or(0);
}

}  // namespace

Offers find_free(const Results& results, const Wish& wish) {
  Offers offers;
  const std::string model = "*" + lower_case(wish.model) + "*";
  for (const Result* result : results) {
    std::vector<Card> cards = cards_of(*result);
    std::erase_if(cards, [&](const Card& card) {
      return card.state != CardState::kFree || free_memory_mib(card) < wish.min_memory_mib ||
             !matches_wildcard(model, lower_case(card.model));
    });
    if (cards.size() >= wish.count.value_or(1)) offers.push_back(std::move(cards));
  }
  std::stable_sort(offers.begin(), offers.end(),
                   [](const auto& a, const auto& b) { return a.size() > b.size(); });
  for (std::vector<Card>& cards : offers) {
    if (!wish.count) break;
    std::stable_sort(cards.begin(), cards.end(), [](const Card& a, const Card& b) {
      return free_memory_mib(a) > free_memory_mib(b);
    });
    cards.resize(*wish.count);
  }
  return offers;
}

std::string devices_of(const std::vector<Card>& cards) {
  std::vector<std::string> uuids;
  uuids.reserve(cards.size());
  for (const Card& card : cards) uuids.push_back(card.uuid);
  return joined(uuids, ",");
}

std::string free_lines(const Offers& offers) {
  Grid grid;
  for (const std::vector<Card>& cards : offers) {
    grid.add({cards.front().result->host, "CUDA_VISIBLE_DEVICES=" + devices_of(cards)});
  }
  return grid.text();
}

std::string free_json(const Offers& offers) {
  Json hosts = Json::array();
  for (const std::vector<Card>& cards : offers) {
    Json gpus = Json::array();
    for (const Card& card : cards) {
      gpus.push_back({{"uuid", card.uuid},
                      {"model", card.model},
                      {"memory_free_mib", json_number(free_memory_mib(card))}});
      if (card.index) gpus.back()["index"] = json_number(*card.index);
    }
    hosts.push_back({{"host", cards.front().result->host},
                     {"cuda_visible_devices", devices_of(cards)},
                     {"gpus", std::move(gpus)}});
  }
  return json_text(hosts) + "\n";
}

}  // namespace gpusonde::views
