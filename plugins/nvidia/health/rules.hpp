// The watches of `health` that judge one card.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "health/card.hpp"
#include "smi/advice.hpp"
#include "smi/identity.hpp"

namespace nvidia::health {

struct RuleOutcome {
  gpusonde_level level = GPUSONDE_LEVEL_OK;  // Unknown if the card does not tell.
  std::string words = {};                    // They follow the card's name.
  smi::Advice advice = {};
  const char* cause = "";
  unsigned runs = 0;
  Column told_by = kIndex;  // While that cell is silent, the alert cannot be cleared.
};

enum class Manager { kNotNeeded, kRunning, kAbsent, kUnknown };

struct Scene {
  const Step& step;
  const CardHealth& card;
  const std::vector<CardHealth>& cards;
  bool has_switches;
  Manager manager;   // The fabric manager.
  Entry& lasting;    // What is known of the card,
  Entry& this_boot;  // and what a reboot ends.

  // There, all cards are wired and set up alike.
  bool is_on_baseboard() const { return has_switches || smi::is_sxm(card.word(kModel)); }
};

// A card may save power by giving up lanes and clocks, but not while it works.
enum class Activity { kWorking, kChanging, kResting };

Activity activity_of(const CardHealth& card);

struct Rule {
  const char* watch;
  RuleOutcome (*judge)(const Scene&);
};

RuleOutcome judge_recovery(const Scene& scene);
RuleOutcome judge_row_remap(const Scene& scene);
RuleOutcome judge_retired_pages(const Scene& scene);
RuleOutcome judge_power_brake(const Scene& scene);
RuleOutcome judge_thermal_slowdown(const Scene& scene);
RuleOutcome judge_fabric(const Scene& scene);
RuleOutcome judge_pcie_link(const Scene& scene);
RuleOutcome judge_pcie_errors(const Scene& scene);
RuleOutcome judge_ecc_storm(const Scene& scene);
RuleOutcome judge_low_clock(const Scene& scene);
RuleOutcome judge_power_limit(const Scene& scene);
RuleOutcome judge_ecc_mode(const Scene& scene);
RuleOutcome judge_inforom(const Scene& scene);
RuleOutcome judge_licence(const Scene& scene);

inline constexpr std::array kRules{
    Rule{"recovery", judge_recovery},
    Rule{"row-remap", judge_row_remap},
    Rule{"retired-pages", judge_retired_pages},
    Rule{"power-brake", judge_power_brake},
    Rule{"thermal-slowdown", judge_thermal_slowdown},
    Rule{"fabric", judge_fabric},
    Rule{"pcie-link", judge_pcie_link},
    Rule{"pcie-errors", judge_pcie_errors},
    Rule{"ecc-storm", judge_ecc_storm},
    Rule{"low-clock", judge_low_clock},
    Rule{"power-limit", judge_power_limit},
    Rule{"ecc-mode", judge_ecc_mode},
    Rule{"inforom", judge_inforom},
    Rule{"vgpu-licence", judge_licence},
};

// By how much a counter has risen since the last run of this boot.
double rise_of(const Scene& scene, Column column);

// The resets of this boot, from what only a reset takes back.
double count_resets(const CardHealth& card, Entry& this_boot);

}  // namespace nvidia::health
