// A card gives either the temperature at which it slows down, or its distance to a limit
// ("T.Limit") and the distance at which it slows down. The model does not tell which.
#include "health/thermal.hpp"

#include <algorithm>
#include <cmath>

namespace nvidia::health {
namespace {

// No recorded card slows down below 89 °C.
constexpr double kCoolCelsius = 60;

std::optional<double> degrees_in(const Section& section, std::string_view label) {
  std::string_view text = section.text(label);
  const auto degrees = finite_number(take_word(text));
  return degrees && std::abs(*degrees) <= 250 ? degrees : std::nullopt;
}

std::optional<double> margin_of(const CardHealth& card, const Entry& known) {
  const auto slows_at_distance = known.number("slows-at-distance");
  if (slows_at_distance && card.limit_distance) return *card.limit_distance - *slows_at_distance;
  const auto slows_at = known.number("slows-at");
  if (!slows_at || *slows_at < kCoolCelsius || !card.core_temperature) return std::nullopt;
  return *slows_at - *card.core_temperature;
}

bool is_cool(const CardHealth& card) {
  const double hottest = std::max(card.core_temperature.value_or(kCoolCelsius),
                                  card.number(kMemoryTemperature).value_or(0));
  return hottest < kCoolCelsius;
}

}  // namespace

void learn_slowdown_point(const Section& section, CardHealth& card, Entry& known) {
  if (const auto point = degrees_in(section, "GPU Slowdown Temp"))
    known.set_number("slows-at", point);
  if (const auto point = degrees_in(section, "GPU Slowdown T.Limit Temp"))
    known.set_number("slows-at-distance", point);
  for (const char* label : {"GPU T.Limit Temp", "GPU Current T.Limit Temp"}) {
    if (!card.limit_distance) card.limit_distance = degrees_in(section, label);
  }
}

void set_thermal_margin(const Step& step, CardHealth& card, Entry& known) {
  const auto margin = margin_of(card, known);
  // It stays dead as the card warms up, until it reads something else.
  const bool reads_zero = margin && (*margin == 0 || card.limit_distance == 0);
  known.set_flag("dead-sensor", reads_zero && (is_cool(card) || known.has("dead-sensor")));
  if (known.has("dead-sensor")) {
    step.remark(
        GPUSONDE_REMARK_NOTE,
        card.name() + " has had no thermal margin even when cool, so that sensor is ignored.");
    return;
  }
  card.set(kThermalMargin, margin);
  if (!margin && known.has("unlisted")) {
    step.remark(GPUSONDE_REMARK_NOTE,
                "Not checked: the distance to slowdown. nvidia-smi -q does not give it.");
  }
}

}  // namespace nvidia::health
