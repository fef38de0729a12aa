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

bool is_cool(const Card& card) {
  const double hottest = std::max(card.core_temperature.value_or(kCoolCelsius),
                                  card.number(kMemoryTemperature).value_or(0));
  return hottest < kCoolCelsius;
}

void learn_limits(const Step& step, const Reply& reply, std::vector<Card>& cards, Entries& memo) {
  auto limits = read_limits(reply.out);
  // Exit codes 2 and 3 are a driver or a card without this report.
  const bool has_answered = reply.done() && reply.exit_code <= 3 && reply.exit_code != 1;
  bool is_blind = false;
  for (Card& card : cards) {
    const Limits& own = limits[card.word(kAddress)];
    Entry& known = memo[card.uuid];
    known.set_flag("asked", has_answered || own.slows_at || own.slows_at_distance);
    if (!known.has("asked") && !known.has("slows-at") && !known.has("slows-at-distance"))
      is_blind = true;
    if (own.slows_at) known.set_number("slows-at", own.slows_at);
    if (own.slows_at_distance) known.set_number("slows-at-distance", own.slows_at_distance);
    if (!card.limit_distance) card.limit_distance = own.distance;
  }
  if (is_blind || !reply.done()) {
    step.remark(GPUSONDE_REMARK_PROBLEM,
                reply.done() ? "nvidia-smi -q exited with code " + std::to_string(reply.exit_code) +
                                   ", so the slowdown points are not known."
                             : std::string(reply.err));
  }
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
    learn_limits(step, *reply, cards, memo);
  }
  for (Card& card : cards) {
    const auto margin = margin_of(card, memo[card.uuid]);
    // It stays dead as the card warms up, until it reads something else.
    Entry& known = memo[card.uuid];
    const bool reads_zero = margin && (*margin == 0 || card.limit_distance == 0);
    known.set_flag("dead-sensor", reads_zero && (is_cool(card) || known.has("dead-sensor")));
    if (known.has("dead-sensor")) {
      step.remark(
          GPUSONDE_REMARK_NOTE,
          card.name() + " has had no thermal margin even when cool, so that sensor is ignored.");
    } else {
      card.set(kThermalMargin, margin);
    }
  }
  return true;
}

}  // namespace nvidia::health
