// A card gives either the temperature at which it slows down, or its distance to a limit
// ("T.Limit") and the distance at which it slows down. The model does not tell which.
#include "health/thermal.hpp"

#include <algorithm>
#include <map>

#include "smi/identity.hpp"

namespace nvidia::health {
namespace {

// No recorded card slows down below 89 °C.
constexpr double kCoolCelsius = 60;

struct Limits {
  std::optional<double> slows_at;
  std::optional<double> slows_at_distance;
  std::optional<double> distance;
};

// By address, from `-q -d TEMPERATURE`.
std::map<std::string, Limits> read_limits(std::string_view text) {
  std::map<std::string, Limits> all;
  Limits* limits = nullptr;
  while (!text.empty() && all.size() <= kMostGpus) {
    std::string_view line = take_until(text, '\n');
    if (const std::string address = smi::pci_address_in(line); !address.empty()) {
      limits = &all[address];
      continue;
    }
    const std::string_view label = take_until(line, ':');
    const auto degrees = finite_number(take_word(line));
    if (limits == nullptr || !degrees || std::abs(*degrees) > 250) continue;
    if (label == "GPU Slowdown Temp") limits->slows_at = degrees;
    if (label == "GPU Slowdown T.Limit Temp") limits->slows_at_distance = degrees;
    if (label == "GPU T.Limit Temp" || label == "GPU Current T.Limit Temp")
      limits->distance = degrees;
  }
  return all;
}

std::optional<double> margin_of(const Card& card, const Entry& known) {
  const auto slows_at_distance = known.number("slows-at-distance");
  if (slows_at_distance && card.limit_distance) return *card.limit_distance - *slows_at_distance;
  const auto slows_at = known.number("slows-at");
  if (!slows_at || *slows_at < kCoolCelsius || !card.core_temperature) return std::nullopt;
  return *slows_at - *card.core_temperature;
}

bool sensor_is_dead(const Card& card, double margin) {
  const double hottest = std::max(card.core_temperature.value_or(kCoolCelsius),
                                  card.number(kMemoryTemperature).value_or(0));
  return (margin == 0 || card.limit_distance == 0) && hottest < kCoolCelsius;
}

}  // namespace

bool set_thermal_margins(const Step& step, std::vector<Card>& cards, Entries& memo, bool is_due) {
  const auto needs_asking = [&](const Card& card) {
    const Entry& known = memo[card.uuid];
    // Where the query has no field for the distance, only this command gives it.
    return !known.has("asked") || (known.has("slows-at-distance") && !card.limit_distance);
  };
  if (is_due || std::any_of(cards.begin(), cards.end(), needs_asking)) {
    const auto reply = step.ask(kLimitsId);
    if (!reply) return false;
    auto limits = read_limits(reply->out);
    for (Card& card : cards) {
      const Limits& own = limits[card.word(kAddress)];
      Entry& known = memo[card.uuid];
      known.set_flag("asked", reply->done());
      if (own.slows_at) known.set_number("slows-at", own.slows_at);
      if (own.slows_at_distance) known.set_number("slows-at-distance", own.slows_at_distance);
      if (!card.limit_distance) card.limit_distance = own.distance;
    }
    if (!reply->done()) step.remark(GPUSONDE_REMARK_PROBLEM, std::string(reply->err));
  }
  for (Card& card : cards) {
    const auto margin = margin_of(card, memo[card.uuid]);
    if (margin && sensor_is_dead(card, *margin)) {
      step.remark(
          GPUSONDE_REMARK_NOTE,
          card.name() + " is cool but reports no thermal margin, so that sensor is ignored.");
    } else {
      card.set(kThermalMargin, margin);
    }
  }
  return true;
}

}  // namespace nvidia::health
