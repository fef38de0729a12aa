#include "health/rules.hpp"

#include <cmath>

#include "smi/advice.hpp"

namespace nvidia::health {
namespace {

constexpr auto kWarning = GPUSONDE_LEVEL_WARNING;
constexpr auto kCritical = GPUSONDE_LEVEL_CRITICAL;
constexpr auto kCannotTell = GPUSONDE_LEVEL_UNKNOWN;

// DCGM fails at 63, and the card's table holds 64.
constexpr double kMostRetiredPages = 63;

// Healthy cards have shown the driver's thermal slowdown while cool.
constexpr double kHotMemoryCelsius = 80;

constexpr smi::Advice kReplace{
    "Take the card out of service and have it replaced. A reset does not repair it."};

RuleOutcome told_by(Column column, RuleOutcome verdict) {
  verdict.told_by = column;
  return verdict;
}

RuleOutcome well_if(bool is_known) {
  return {is_known ? GPUSONDE_LEVEL_OK : kCannotTell};
}

RuleOutcome judge_slowdown(const Scene& scene, Column reason, Column time,
                           const std::string& by_what, const char* cause) {
  const double rise = rise_of(scene, time);
  if (scene.card.word(reason) == "active")
    return {kWarning, " is slowed down " + by_what, {}, cause};
  if (rise <= 0) return well_if(scene.card.tells(reason));
  return {kWarning,
          " was slowed down " + by_what + " for " + number_text(std::ceil(rise * 1000) / 1000) +
              " s since the last run",
          {},
          cause};
}

// The driver asks for the last two only when no reset is needed.
smi::Advice advice_for(const std::string& action) {
  if (contains(action, "reboot")) return smi::draining("Drain the host and reboot it.");
  if (action == "drain-p2p") {
    return {
        "Stop the jobs that use this card together with others, and turn off UVM persistence "
        "if it is on. The driver then says what else it needs."};
  }
  if (action == "recover-imex-domain") {
    return {
        "The fault is in the fabric between hosts. Check nvidia-imex on every host of the "
        "domain, and restart it there."};
  }
  return {};
}

}  // namespace

Activity activity_of(const CardHealth& card) {
  if (card.word(kPerformanceState).empty()) return Activity::kWorking;
  const auto state = parse<unsigned>(after(card.word(kPerformanceState), "p"));
  if (state && *state <= 2) return Activity::kWorking;
  return state && *state >= 8 ? Activity::kResting : Activity::kChanging;
}

double rise_of(const Scene& scene, Column column) {
  const char* key = kFields.at(column).output.name;
  const auto now = scene.card.number(column);
  const auto before = scene.this_boot.number(key);
  if (now) scene.this_boot.set_number(key, now);
  return now && before ? std::max(*now - *before, 0.0) : 0;
}

double count_resets(const CardHealth& card, Entry& this_boot) {
  bool was_reset = false;
  const auto follow = [&](const char* key, std::optional<double> value) {
    if (!value) return;
    was_reset = was_reset || *value < this_boot.number(key).value_or(0);
    // Rounded down to a power of two, so that a busy counter seldom changes the stored state.
    this_boot.set_number(
        key, *value > 0 ? std::optional(std::exp2(std::floor(std::log2(*value)))) : std::nullopt);
  };
  const auto unless = [&](Column column, std::string_view well) -> std::optional<double> {
    if (!card.tells(column)) return std::nullopt;
    return card.word(column) == well ? 0 : 1;
  };
  follow("had-corrected", card.number(kEccCorrected));
  follow("had-uncorrected", card.ecc_uncorrected);
  follow("had-power-cap", card.number(kPowerCapTime));
  follow("had-remap", unless(kRemapPending, "no"));
  follow("had-retirement", unless(kRetirementPending, "no"));
  // A drain of peer traffic ends without a reset.
  const std::string& action = card.word(kRecoveryAction);
  if (action == "none" || contains(action, "reset"))
    follow("had-action", unless(kRecoveryAction, "none"));
  if (card.alarm == smi::Placeholder::kNeedsReset ||
      (card.core_temperature && !card.has_unreadable_cell())) {
    follow("had-alarm", card.alarm == smi::Placeholder::kNeedsReset ? 1 : 0);
  }
  const double resets = this_boot.number("resets").value_or(0) + (was_reset ? 1 : 0);
  if (was_reset) this_boot.set_number("resets", resets);
  return resets;
}

RuleOutcome judge_recovery(const Scene& scene) {
  const CardHealth& card = scene.card;
  const std::string& action = card.word(kRecoveryAction);
  if (card.alarm == smi::Placeholder::kLost) {
    return {kCritical, " is lost: nvidia-smi shows [GPU is lost]", smi::draining(smi::kReboot)};
  }
  if (card.tells(kRecoveryAction) && action != "none") {
    return told_by(
        kRecoveryAction,
        {kCritical, " cannot be relied on: the driver asks for " + action, advice_for(action)});
  }
  if (card.alarm == smi::Placeholder::kNeedsReset) {
    return {kCritical, " needs a reset: nvidia-smi shows [GPU requires reset]"};
  }
  return {};
}

RuleOutcome judge_row_remap(const Scene& scene) {
  const CardHealth& card = scene.card;
  if (card.word(kRemapFailed) == "yes") {
    return {kCritical, " has a bad row of memory that it could not remap", kReplace};
  }
  if (card.word(kSramThresholdExceeded) == "yes") {
    return told_by(kSramThresholdExceeded,
                   {kCritical, " has had more SRAM errors than NVIDIA allows", kReplace});
  }
  if (card.word(kRemapPending) == "yes") {
    return {kWarning, " has a bad row of memory, which stays in use until a reset", {smi::kReset}};
  }
  return well_if(card.word(kRemapPending) == "no" && card.word(kRemapFailed) == "no");
}

RuleOutcome judge_retired_pages(const Scene& scene) {
  const CardHealth& card = scene.card;
  const double retired =
      card.number(kRetiredSingleBit).value_or(0) + card.number(kRetiredDoubleBit).value_or(0);
  if (retired >= kMostRetiredPages) {
    return told_by(
        kRetiredDoubleBit,
        {kCritical, " has retired " + number_text(retired) + " pages of memory", kReplace});
  }
  if (card.word(kRetirementPending) == "yes") {
    return {kWarning, " has a bad page of memory, which stays in use until a reset", {smi::kReset}};
  }
  return well_if(card.word(kRetirementPending) == "no");
}

// The brake is one wire to all cards, so it has one cause.
RuleOutcome judge_power_brake(const Scene& scene) {
  return judge_slowdown(scene, kSlowdownPowerBrake, kPowerBrakeTime, "by the power brake",
                        "power brake");
}

RuleOutcome judge_thermal_slowdown(const Scene& scene) {
  const CardHealth& card = scene.card;
  RuleOutcome by_hardware = judge_slowdown(scene, kSlowdownThermal, kThermalTime, "by heat", "");
  // A card with a fan of its own is held at its target temperature this way, by design.
  const bool is_by_driver = card.word(kSlowdownSoftwareThermal) == "active" && !card.number(kFan) &&
                            card.number(kMemoryTemperature).value_or(0) >= kHotMemoryCelsius;
  if (by_hardware.level == kWarning || !is_by_driver) return by_hardware;
  return {kWarning,
          " is slowed down by the driver, with its memory at " +
              number_text(card.number(kMemoryTemperature).value_or(0)) + " °C",
          {},
          "",
          3};
}

}  // namespace nvidia::health
