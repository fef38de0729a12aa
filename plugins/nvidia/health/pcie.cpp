// The rules on a card's PCIe link.
#include <algorithm>

#include "health/rules.hpp"

namespace nvidia::health {
namespace {

constexpr double kMostLanes = 32;  // A dead card has read 63.
constexpr double kLoadedPercent = 50;
constexpr unsigned kRunsUntilSure = 3;

double lanes_of(const CardHealth& card) {
  const double lanes = card.number(kPcieWidth).value_or(0);
  return lanes <= kMostLanes ? lanes : 0;
}

// Slots of a workstation differ, so only cards on a baseboard are compared.
double lanes_of_siblings(const Scene& scene) {
  const CardHealth& card = scene.card;
  if (!scene.is_on_baseboard()) return 0;
  double most = 0;
  for (const CardHealth& other : scene.cards) {
    if (lanes_of(other) > most && other.word(kModel) == card.word(kModel) &&
        activity_of(other) == activity_of(card))
      most = lanes_of(other);
  }
  return most;
}

// A card that has only just come to rest may still have the lanes of its work.
void learn_at_rest(const Scene& scene, double lanes) {
  Entry& seen = scene.this_boot;
  const double runs =
      seen.number("resting-with") == lanes ? seen.number("resting-runs").value_or(0) + 1 : 1;
  seen.set_number("resting-with", lanes);
  seen.set_number("resting-runs", runs);
  if (runs >= kRunsUntilSure) scene.lasting.set_number("lanes-resting", lanes);
}

// Empty if the link is as wide as it should be.
std::string narrowness(const Scene& scene) {
  const double lanes = lanes_of(scene.card);
  const Activity activity = activity_of(scene.card);
  if (lanes == 0 || activity == Activity::kChanging)
    return std::string(scene.this_boot.text("narrow"));

  const bool is_working = activity == Activity::kWorking;
  const double at_rest = scene.lasting.number("lanes-resting").value_or(0);
  const double before =
      std::max(at_rest, is_working ? scene.lasting.number("lanes-working").value_or(0) : 0);
  if (is_working) scene.lasting.set_number("lanes-working", std::max(before, lanes));
  if (!is_working && lanes > at_rest) learn_at_rest(scene, lanes);
  if (is_working || lanes <= at_rest) scene.this_boot.set("resting-runs", "");
  const double siblings = lanes_of_siblings(scene);
  std::string words;
  if (lanes < std::max(before, siblings)) {
    words = " has " + number_text(lanes) + " PCIe lanes, where " +
            (lanes < before ? "it had " + number_text(before)
                            : "its siblings have " + number_text(siblings));
  } else if (!is_working && lanes < scene.lasting.number("lanes-working").value_or(0)) {
    words = scene.this_boot.text("narrow");  // Rest does not show that it is mended.
  }
  scene.this_boot.set("narrow", words);
  return words;
}

// An idle link slows down to save power, so only runs under load count, and what they showed holds.
RuleOutcome judge_speed(const Scene& scene) {
  const CardHealth& card = scene.card;
  const double generation = card.number(kPcieGeneration).value_or(0);
  const double best = card.number(kPcieGenerationMax).value_or(0);
  const bool is_slow = generation > 0 && generation < best;
  const bool is_loaded =
      card.utilization.value_or(0) >= kLoadedPercent && activity_of(card) == Activity::kWorking;
  double runs = scene.this_boot.number("slow-runs").value_or(0);
  if (is_slow && is_loaded) {
    runs = std::min<double>(runs + 1, kRunsUntilSure);
    scene.this_boot.set_number("slow-runs", runs);
    scene.this_boot.set("slow", " runs PCIe generation " + number_text(generation) +
                                    " under load, where card and slot support " +
                                    number_text(best));
  } else if (!is_slow && generation > 0) {
    scene.this_boot.set("slow-runs", "");
    scene.this_boot.set("slow", "");
    return {};
  }
  if (runs < kRunsUntilSure && !(is_slow && is_loaded)) return {};
  return {GPUSONDE_LEVEL_WARNING,
          std::string(scene.this_boot.text("slow")),
          {},
          "",
          runs < kRunsUntilSure ? kRunsUntilSure : 1};
}

}  // namespace

RuleOutcome judge_pcie_link(const Scene& scene) {
  RuleOutcome speed = judge_speed(scene);
  std::string narrow = narrowness(scene);
  return narrow.empty() ? std::move(speed) : RuleOutcome{GPUSONDE_LEVEL_WARNING, std::move(narrow)};
}

RuleOutcome judge_pcie_errors(const Scene& scene) {
  const double fatal = rise_of(scene, kAerFatal);
  const double nonfatal = rise_of(scene, kAerNonfatal);
  if (fatal + nonfatal == 0) return {};
  return {fatal > 0 ? GPUSONDE_LEVEL_CRITICAL : GPUSONDE_LEVEL_WARNING,
          " had uncorrectable PCIe errors since the last run: " + number_text(fatal) + " fatal, " +
              number_text(nonfatal) + " non-fatal"};
}

}  // namespace nvidia::health
