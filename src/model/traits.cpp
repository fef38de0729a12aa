#include "model/traits.hpp"

#include <set>

#include "base/text.hpp"

namespace gpusonde {
namespace {

std::string power_limit_of(const Device& card) {
  return card.power_limit ? format_number(*card.power_limit) + " W" : "";
}

// A card that is partitioned tells no load, and has its links turned off.
std::string links_of(const Device& card) {
  return card.links && card.utilization ? format_number(*card.links) : "";
}

}  // namespace

const std::array<Trait, 5> kTraits{{
    {.name = "driver",
     .value_of = [](const Device& card) { return card.driver; },
     .is_of_host = true},
    {.name = "VBIOS",
     .value_of = [](const Device& card) { return card.firmware; },
     .depends_on_maker = true},
    {.name = "power limit",
     .value_of = power_limit_of,
     .depends_on_maker = true,
     .has_own_watch = true},
    {.name = "ECC mode",
     .value_of = [](const Device& card) { return card.ecc_mode; },
     .has_own_watch = true},
    {.name = "link count", .value_of = links_of, .has_own_watch = true},
}};

std::map<std::string, std::string> values_by_model(
    const Trait& trait, const std::vector<Device>& devices,
    const std::function<bool(const Device&)>& counts) {
  std::map<std::string_view, std::set<std::string>> distinct;
  for (const Device& card : devices) {
    if (card.presence != Presence::kListed || !card.subject.parent.empty() || card.model.empty() ||
        (counts && !counts(card)))
      continue;
    if (std::string value = trait.value_of(card); !value.empty())
      distinct[card.model].insert(std::move(value));
  }
  std::map<std::string, std::string> values;
  for (const auto& [model, own] : distinct)
    values.emplace(model, shortened(joined({own.begin(), own.end()}, kValueSeparator), 100));
  return values;
}

}  // namespace gpusonde
