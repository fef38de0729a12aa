// The memo has the entries "run", "query", "report", "turn", "validation" and "licences", and for
// each card the entries "UUID" and "boot UUID".
#include "health/step.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "gpus/fields.hpp"
#include "health/bus_count.hpp"
#include "health/fabric.hpp"
#include "health/inforom.hpp"
#include "health/licence.hpp"
#include "health/query.hpp"
#include "health/report.hpp"
#include "health/rules.hpp"
#include "health/thermal.hpp"
#include "smi/identity.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {
namespace {

constexpr std::string_view kBoot = "boot ";

// The cells in which the driver gives its own verdict.
constexpr std::array<std::pair<Column, const char*>, 13> kVerdictCells{{
    {kRecoveryAction, "recovery"},
    {kRemapPending, "row-remap"},
    {kRemapFailed, "row-remap"},
    {kSramThresholdExceeded, "row-remap"},
    {kRetirementPending, "retired-pages"},
    {kSlowdownThermal, "thermal-slowdown"},
    {kSlowdownPowerBrake, "power-brake"},
    {kFabricState, "fabric"},
    {kFabricHealth, "fabric"},
    {kFabricBandwidth, "fabric"},
    {kFabricRouteUnhealthy, "fabric"},
    {kEccMode, "ecc-mode"},
    {kLicence, "vgpu-licence"},
}};

void learn_places(const std::vector<CardHealth>& cards, Entries& memo) {
  const auto is_card = [](const auto& entry) { return entry.second.has("index"); };
  const size_t known_before = parse<size_t>(memo["run"].text("most-cards")).value_or(cards.size());
  memo["run"].set("most-cards", std::to_string(std::max(known_before, cards.size())));
  std::set<std::string_view> taken;
  std::set<std::string_view> present;
  for (const CardHealth& card : cards) {
    Entry& known = memo[card.uuid];
    // Another slot has other lanes, and an added card may take some from its neighbour.
    if (known.text("address") != card.word(kAddress) || cards.size() > known_before) {
      known.set("lanes-working", "");
      known.set("lanes-resting", "");
      memo[std::string(kBoot) + card.uuid].set("narrow", "");
    }
    known.set("address", card.word(kAddress));
    known.set_number("index", card.index.value_or(0));
    if (!card.word(kSerial).empty()) known.set("serial", card.word(kSerial));
    taken.insert(card.word(kAddress));
    present.insert(card.uuid);
  }
  std::erase_if(memo, [&](const auto& entry) {
    return is_card(entry) && !present.contains(entry.first) &&
           taken.contains(entry.second.text("address"));
  });
  std::erase_if(memo, [&](const auto& entry) {
    return entry.first.starts_with(kBoot) && !memo.contains(entry.first.substr(kBoot.size()));
  });
}

void remark_on_puzzles(const Step& step, const CardHealth& card) {
  if (card.alarm != smi::Placeholder::kNone || card.has_corrupt_cell) return;
  const auto reads = [&](Column column) {
    return card.name() + ": '" + kFields.at(column).output.name + "' reads '" +
           card.puzzle(column) + "'";
  };
  bool has_said_so = false;
  for (const auto& [column, watch] : kVerdictCells) {
    if (card.puzzle(column).empty() || !step.watch_enabled(watch)) continue;
    step.report({watch, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
    if (std::exchange(has_said_so, true)) continue;
    step.doubt(GPUSONDE_REMARK_PROBLEM, card.uuid,
               reads(column) + ", so watch '" + watch + "' has not checked it.");
  }
  for (const Column column :
       {kComputeMode, kMigMode, kSlowdownSoftwareThermal, kEccCorrected, kPowerLimit, kPcieWidth,
        kClockSm, kRetiredSingleBit, kRetiredDoubleBit}) {
    if (!card.puzzle(column).empty())
      step.doubt(GPUSONDE_REMARK_NOTE, card.uuid, reads(column) + ", so that is not checked.");
  }
}

bool is_silent(const CardHealth& card, std::string_view output) {
  for (size_t column = 0; column < kColumnCount && !output.empty(); ++column) {
    if (output == kFields.at(column).output.name) return !card.tells(static_cast<Column>(column));
  }
  return false;
}

void apply(const Rule& rule, const Scene& scene) {
  const RuleOutcome verdict = rule.judge(scene);
  const bool is_well = verdict.level == GPUSONDE_LEVEL_OK;
  if (verdict.level == GPUSONDE_LEVEL_UNKNOWN || (is_well && !scene.this_boot.has(rule.watch)))
    return;
  const std::string by = rule.watch + std::string("-by");
  if (is_well && is_silent(scene.card, scene.this_boot.text(by))) return;
  scene.this_boot.set(rule.watch, is_well ? "" : "now");
  scene.this_boot.set(by, verdict.told_by == kIndex ? "" : kFields.at(verdict.told_by).output.name);
  if (is_well) return;
  smi::report(scene.step,
              {rule.watch, scene.card.uuid, verdict.level, scene.card.name() + verdict.words,
               nullptr, verdict.cause, verdict.runs},
              verdict.advice);
}

void judge_cards(const Step& step, const smi::Bus& bus, Manager manager,
                 std::vector<CardHealth>& cards, Entries& memo) {
  const bool has_switches = smi::count_switches(bus) > 0;
  for (CardHealth& card : cards) {
    if (const auto device = bus.find(card.word(kAddress)); device != bus.end()) {
      card.set(kAerCorrected, device->second.corrected_errors);
      card.set(kAerNonfatal, device->second.nonfatal_errors);
      card.set(kAerFatal, device->second.fatal_errors);
    }
    Entry& this_boot = memo[std::string(kBoot) + card.uuid];
    Entry& lasting = memo[card.uuid];
    set_thermal_margin(step, card, lasting);
    card.set(kResets, count_resets(card, this_boot));
    const Scene scene{step, card, cards, has_switches, manager, lasting, this_boot};
    for (const Rule& rule : kRules) apply(rule, scene);
    remark_on_puzzles(step, card);
    card.record(step);
  }
}

// An alert whose card or cell has gone silent stays as it was, until a reboot.
void hold_unjudged(const Step& step, Entries& memo) {
  for (auto& [name, entry] : memo) {
    if (!name.starts_with(kBoot) || name == kBoot) continue;
    for (const Rule& rule : kRules) {
      if (entry.text(rule.watch) == "before") {
        step.report({rule.watch, name.substr(kBoot.size()), GPUSONDE_LEVEL_UNKNOWN});
      }
      if (entry.has(rule.watch)) entry.set(rule.watch, "before");
    }
  }
}

// Also of cards that are gone, whose alerts need them most.
void give_identities(const Step& step, const Entries& memo) {
  for (const auto& [uuid, known] : memo) {
    if (!known.has("index")) continue;
    step.fact(uuid, GPUSONDE_FACT_IDENTITY, "index", "", known.text("index"));
    step.fact(uuid, GPUSONDE_FACT_IDENTITY, "pci-address", "PCI", known.text("address"));
    step.fact(uuid, GPUSONDE_FACT_IDENTITY, "serial", "serial", known.text("serial"));
  }
}

std::optional<smi::Table> query(const Step& step, Entry& known) {
  if (!step.takes_part("gpus")) return smi::query_alone(step, kHealthQuery, known);
  return smi::query_as_follower(step, kHealthQuery, gpus::kBasicQuery, known);
}

}  // namespace

void collect(const Step& step) {
  const auto files = step.ask(smi::kBus.id);
  // Asking at once spares a round trip, and a second reading of the table.
  if (!files && read_entry(step.memo(), "run").has("switches")) look_for_manager(step, 1);
  if (!files) return;
  if (files->status == GPUSONDE_REPLY_REFUSED) return step.fail(*files);
  if (!step.wait_for("gpus")) return;
  const smi::Bus bus = smi::read_bus(files->out);

  Entries memo = read_entries(step.memo());
  if (memo["run"].text("boot") != step.boot_id()) {
    std::erase_if(memo, [](const auto& entry) { return entry.first.starts_with(kBoot); });
    memo["run"].set("boot", step.boot_id());
  }
  const auto table = query(step, memo["query"]);
  if (!table) return;
  std::vector<CardHealth> cards = CardHealth::all_in(*table);
  const auto manager = look_for_manager(step, cards.empty() ? 0 : smi::count_switches(bus));
  if (!smi::is_whole_reading(*files)) {
    step.report({kBusCount, "", GPUSONDE_LEVEL_UNKNOWN});
  } else if (!judge_bus_count(step, bus, *table, cards, memo)) {
    return;
  }
  if (!cards.empty()) {
    // Each asks before any is waited for, so that the most urgent goes first.
    const bool has_report = add_report(step, *table, cards, memo);
    const bool has_licences = add_licences(step, cards, memo);
    if (!validate_inforoms(step, *table, cards, memo) || !has_report || !has_licences) return;
  }
  if (!manager) return;
  memo["run"].set_flag("switches", *manager != Manager::kNotNeeded);

  if (cards.empty()) {
    table->fail(step);
  } else {
    learn_places(cards, memo);
    judge_cards(step, bus, *manager, cards, memo);
    hold_unjudged(step, memo);
    for (const std::string& problem : table->problems)
      step.remark(GPUSONDE_REMARK_PROBLEM, problem);
    if (!smi::is_whole_reading(*files))
      step.remark(GPUSONDE_REMARK_PROBLEM, "The PCI bus could not be read. " + excerpt(files->err));
  }
  give_identities(step, memo);
  step.keep_memo(entries_text(memo));
}

bool forget(const Step& step, std::string_view uuid) {
  Entries memo = read_entries(step.memo());
  if (!smi::is_uuid(uuid) || memo.erase(std::string(uuid)) == 0) return false;
  memo.erase(std::string(kBoot).append(uuid));
  step.keep_memo(entries_text(memo));
  return true;
}

}  // namespace nvidia::health
