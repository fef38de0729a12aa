// The rules on faults that the driver does not announce.
#include <algorithm>
#include <cmath>

#include "health/rules.hpp"
#include "smi/identity.hpp"

namespace nvidia::health {
namespace {

constexpr double kHourSeconds = 3600;
// Meta's gcm fails a card above this count.
constexpr double kMostCorrectedErrors = 50e6;
// Our own. A reported storm gives as many in 6 s.
constexpr double kMostCorrectedErrorsInAnHour = 100'000;

// Our own. A stuck GB10 was reported at a fifth of its highest clock, while a T4's default clock
// is 37 % of its highest.
constexpr double kLowClockShare = 1.0 / 3;
constexpr double kBusyPercent = 80;
constexpr unsigned kRunsOfLowClock = 3;

// Our own. It leaves room for limits that a power manager moves by a few watts.
constexpr double kOddPowerShare = 0.9;

// How many cards of the same model pass the test, if those are more than half of them.
template <typename Test>
size_t majority_of_like_cards(const Scene& scene, Test test) {
  size_t like = 0;
  size_t passing = 0;
  for (const CardHealth& other : scene.cards) {
    if (other.word(kModel) != scene.card.word(kModel)) continue;
    ++like;
    if (test(other)) ++passing;
  }
  return 2 * passing > like ? passing : 0;
}

// Whether the driver has cut the clock, or cannot say that it has not.
bool may_be_held_down(const CardHealth& card) {
  constexpr std::array kAlwaysTold{kSlowdownPowerCap, kSlowdownThermal, kSlowdownSoftwareThermal};
  constexpr std::array kOthers{kSlowdownIdle, kSlowdownClocksSetting, kSlowdownPowerBrake,
                               kSlowdownSyncBoost};
  return std::any_of(kAlwaysTold.begin(), kAlwaysTold.end(),
                     [&](Column reason) { return card.word(reason) != "not-active"; }) ||
         std::any_of(kOthers.begin(), kOthers.end(),
                     [&](Column reason) { return card.word(reason) == "active"; });
}

bool has_hardware_slowdown(const Step& step, const CardHealth& card) {
  for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n) {
    if (step.needed_instance("gpus", n) == card.uuid)
      return step.needed_text("gpus", n, "slowdown") == "active";
  }
  return false;
}

}  // namespace

// The count is taken anew each hour, and not in each run, so that the stored state seldom changes.
RuleOutcome judge_ecc_storm(const Scene& scene) {
  const auto count = scene.card.number(kEccCorrected);
  if (!count) return {GPUSONDE_LEVEL_UNKNOWN};
  Entry& seen = scene.this_boot;
  const double uptime = scene.step.uptime_seconds();
  const double now = std::floor(uptime < 0 ? static_cast<double>(scene.step.time()) : uptime);
  const double before = seen.number("corrected").value_or(*count);
  const double seconds = now - seen.number("corrected-at").value_or(now);
  const double rise = *count - before;
  if (rise < 0) seen.set("storm", "");  // The card has been reset.
  const bool is_storm = rise > kMostCorrectedErrorsInAnHour * std::max(1.0, seconds / kHourSeconds);
  if (is_storm) {
    seen.set("storm", " corrected " + number_text(rise) + " memory errors in " +
                          number_text(std::ceil(seconds / 60)) + " min");
    seen.set_number("storm-at", now);
  }
  if (is_storm || rise < 0 || seconds >= kHourSeconds || !seen.has("corrected")) {
    seen.set_number("corrected", count);
    seen.set_number("corrected-at", now);
  }
  // A storm pauses with its job, so it holds for an hour.
  if (seen.has("storm") && now - seen.number("storm-at").value_or(0) < kHourSeconds)
    return {GPUSONDE_LEVEL_WARNING, std::string(seen.text("storm"))};
  seen.set("storm", "");
  if (*count <= kMostCorrectedErrors) return {};
  return {GPUSONDE_LEVEL_WARNING,
          " has corrected " + number_text(*count) + " memory errors since its driver was loaded"};
}

// Every card is slow at rest, so only runs under load count, and what they showed holds.
RuleOutcome judge_low_clock(const Scene& scene) {
  const CardHealth& card = scene.card;
  Entry& seen = scene.this_boot;
  const double clock = card.number(kClockSm).value_or(card.number(kClockGraphics).value_or(0));
  const double highest = card.number(kClockGraphicsMax).value_or(0);
  const bool is_low = clock > 0 && clock < kLowClockShare * highest;
  // A desktop keeps its card busy at a low clock by design, in a power-saving state.
  const bool is_shown = is_low && card.utilization.value_or(0) >= kBusyPercent &&
                        activity_of(card) == Activity::kWorking && !may_be_held_down(card) &&
                        !has_hardware_slowdown(scene.step, card);
  double runs = seen.number("low-runs").value_or(0);
  if (is_shown) {
    runs = std::min<double>(runs + 1, kRunsOfLowClock);
    seen.set_number("low-runs", runs);
    seen.set("low", " runs at " + number_text(clock) + " of " + number_text(highest) +
                        " MHz under load, with no power or heat limit to explain it");
  } else if (!is_low && clock > 0) {
    seen.set("low-runs", "");
    seen.set("low", "");
    return {};
  }
  if (runs < kRunsOfLowClock && !is_shown) return {};
  return {GPUSONDE_LEVEL_WARNING,
          std::string(seen.text("low")),
          {},
          "",
          runs < kRunsOfLowClock ? kRunsOfLowClock : 1};
}

// In a workstation each card's limit is its owner's choice, so only a baseboard's are compared.
RuleOutcome judge_power_limit(const Scene& scene) {
  const auto limit = scene.card.number(kPowerLimit);
  if (!limit) return {GPUSONDE_LEVEL_UNKNOWN};
  if (!scene.is_on_baseboard()) return {};
  double lowest_above = 0;
  const size_t above = majority_of_like_cards(scene, [&](const CardHealth& other) {
    const double theirs = other.number(kPowerLimit).value_or(0);
    if (*limit >= kOddPowerShare * theirs) return false;
    lowest_above = lowest_above == 0 ? theirs : std::min(lowest_above, theirs);
    return true;
  });
  if (above == 0) return {};
  return {GPUSONDE_LEVEL_WARNING, " is limited to " + number_text(*limit) + " W, where " +
                                      std::to_string(above) + " of its siblings may draw " +
                                      number_text(lowest_above) + " W"};
}

RuleOutcome judge_ecc_mode(const Scene& scene) {
  if (!scene.card.tells(kEccMode)) return {GPUSONDE_LEVEL_UNKNOWN};
  if (scene.card.word(kEccMode) != "disabled") return {};
  const size_t with_ecc = majority_of_like_cards(
      scene, [](const CardHealth& other) { return other.word(kEccMode) == "enabled"; });
  if (with_ecc == 0) return {};
  return {GPUSONDE_LEVEL_WARNING,
          " has ECC off, where " + std::to_string(with_ecc) + " of its model have it on"};
}

RuleOutcome judge_inforom(const Scene& scene) {
  const std::string_view validated = scene.lasting.text("corrupt");
  if (scene.card.has_corrupt_cell || validated == "yes")
    return {GPUSONDE_LEVEL_WARNING, " has a corrupt infoROM"};
  if (validated.empty()) return {};
  return {GPUSONDE_LEVEL_WARNING,
          " may have a corrupt infoROM: nvidia-smi says that one card has, and not which",
          {},
          "inforom"};
}

RuleOutcome judge_licence(const Scene& scene) {
  if (!scene.card.tells(kLicence)) return {GPUSONDE_LEVEL_UNKNOWN};
  if (scene.card.word(kLicence) == "licensed") return {};
  return {GPUSONDE_LEVEL_WARNING,
          " has no vGPU licence, for which the driver throttles it",
          {},
          "licence"};
}

}  // namespace nvidia::health
