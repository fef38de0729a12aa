// The memo has the entry "query", and for each card the entries "UUID" and "boot UUID".
#include "health/step.hpp"

#include <algorithm>
#include <set>

#include "health/bus_count.hpp"
#include "health/rules.hpp"
#include "health/thermal.hpp"
#include "smi/identity.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {
namespace {

constexpr std::string_view kBoot = "boot ";

// The columns of the template kRemapsId.
constexpr std::string_view kRemapFields =
    "gpu_uuid,remapped_rows.correctable,remapped_rows.uncorrectable,remapped_rows.pending,"
    "remapped_rows.failure";

// Before driver 590 or so, remapped rows have a query of their own. Returns false while it waits.
bool add_remaps(const Step& step, const smi::Table& table, std::vector<Card>& cards, Entry& query) {
  if (table.has(kFields[kRemapPending].query_name) || query.has("no-remaps")) return true;
  const auto reply = step.ask(kRemapsId);
  if (!reply) return false;
  smi::Table remaps(kRemapFields);
  remaps.add(*reply);
  bool any_may_remap = false;
  for (Card& card : cards) {
    if (const auto* row = remaps.find(card.uuid)) card.read(remaps, *row);
    any_may_remap = any_may_remap || !card.word(kRemapPending).empty() ||
                    card.is_unreadable(kRemapPending) || card.word(kMigMode) == "enabled";
  }
  // Exit code 2 is a driver that has no such query, and 3 a card that has no such rows.
  const bool has_answered =
      (remaps.flaw.empty() || reply->exit_code != 0) && reply->done() &&
      (reply->exit_code == 0 || reply->exit_code == 2 || reply->exit_code == 3);
  query.set_flag("no-remaps", has_answered && !any_may_remap);
  if (!has_answered && remaps.rows.empty() && table.complaints.empty()) {
    step.remark(GPUSONDE_REMARK_PROBLEM, "Remapped rows could not be read. " + remaps.flaw);
  }
  return true;
}

void learn_places(const std::vector<Card>& cards, Entries& memo) {
  const auto is_card = [](const auto& entry) { return entry.second.has("index"); };
  const size_t known_before = parse<size_t>(memo["run"].text("most-cards")).value_or(cards.size());
  memo["run"].set("most-cards", std::to_string(std::max(known_before, cards.size())));
  std::set<std::string_view> taken;
  std::set<std::string_view> present;
  for (const Card& card : cards) {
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

void remark_on_unreadable(const Step& step, const Card& card) {
  if (card.alarm != smi::Placeholder::kNone) return;
  for (const auto& [column, watch] :
       {std::pair(kRecoveryAction, "recovery"), std::pair(kRemapPending, "row-remap"),
        std::pair(kRemapFailed, "row-remap")}) {
    if (!card.is_unreadable(column) || !card.word(column).empty() || !step.watch_enabled(watch))
      continue;
    step.report({watch, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
    step.remark(GPUSONDE_REMARK_PROBLEM, card.name() + ": '" + kFields.at(column).output.name +
                                             "' could not be read, so watch '" + watch +
                                             "' cannot judge it.");
  }
}

bool is_silent(const Card& card, std::string_view output) {
  for (size_t column = 0; column < kColumnCount && !output.empty(); ++column) {
    if (output == kFields.at(column).output.name) return !card.tells(static_cast<Column>(column));
  }
  return false;
}

void apply(const Rule& rule, const Scene& scene) {
  const Verdict verdict = rule.judge(scene);
  const std::string by = rule.watch + std::string("-by");
  const bool is_well = verdict.level == GPUSONDE_LEVEL_OK;
  if (verdict.level == GPUSONDE_LEVEL_UNKNOWN ||
      (is_well && is_silent(scene.card, scene.this_boot.text(by))))
    return;
  scene.this_boot.set(rule.watch, is_well ? "" : "now");
  scene.this_boot.set(by, verdict.told_by == kIndex ? "" : kFields.at(verdict.told_by).output.name);
  if (is_well) return;
  scene.step.report({rule.watch, scene.card.uuid, verdict.level, scene.card.name() + verdict.words,
                     verdict.action, verdict.cause, verdict.runs});
}

void judge_cards(const Step& step, const smi::Bus& bus, std::vector<Card>& cards, Entries& memo) {
  const bool has_switches = std::any_of(bus.begin(), bus.end(), [](const auto& entry) {
    return entry.second.kind == smi::BusDevice::Kind::kSwitch;
  });
  for (Card& card : cards) {
    if (const auto device = bus.find(card.word(kAddress)); device != bus.end()) {
      card.set(kAerCorrected, device->second.corrected_errors);
      card.set(kAerNonfatal, device->second.nonfatal_errors);
      card.set(kAerFatal, device->second.fatal_errors);
    }
    Entry& this_boot = memo[std::string(kBoot) + card.uuid];
    card.set(kResets, count_resets(card, this_boot));
    for (const Rule& rule : kRules)
      apply(rule, {step, card, cards, has_switches, memo[card.uuid], this_boot});
    remark_on_unreadable(step, card);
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

}  // namespace

void collect(const Step& step) {
  Entries memo = read_entries(step.memo());
  if (memo["run"].text("boot") != step.boot_id()) {
    std::erase_if(memo, [](const auto& entry) { return entry.first.starts_with(kBoot); });
    memo["run"].set("boot", step.boot_id());
  }
  const bool is_due = !is_fresh(memo["query"], step);
  const auto files = step.ask(smi::kBus.id);
  const auto table = smi::query_listed(step, wanted_fields(), memo["query"]);
  if (!files || !table) return;
  if (files->status == GPUSONDE_REPLY_REFUSED) return step.fail(*files);

  std::vector<Card> cards;
  cards.reserve(table->rows.size());
  for (const smi::Table::Row& row : table->rows) cards.emplace_back(*table, row);
  const smi::Bus bus = smi::read_bus(files->out);
  const bool has_margins = cards.empty() || set_thermal_margins(step, cards, memo, is_due);
  const bool has_remaps = cards.empty() || add_remaps(step, *table, cards, memo["query"]);
  if (!judge_bus_count(step, bus, *table, cards, memo) || !has_margins || !has_remaps) return;

  if (cards.empty()) {
    table->fail(step);
  } else {
    learn_places(cards, memo);
    judge_cards(step, bus, cards, memo);
    hold_unjudged(step, memo);
    if (!table->flaw.empty()) step.remark(GPUSONDE_REMARK_PROBLEM, table->flaw);
    if (!files->done()) step.remark(GPUSONDE_REMARK_PROBLEM, std::string(files->err));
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
