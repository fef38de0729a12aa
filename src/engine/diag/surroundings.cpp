#include "engine/diag/surroundings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/collector_choice.hpp"
#include "engine/diag/catalog.hpp"
#include "model/devices.hpp"

namespace gpusonde::diag {
namespace {

std::string use_of(const Device& card, const Holder& holder) {
  return fmt::format("GPU {} is in use{}{}", format_number(card.index.value_or(0)),
                     holder.user == "?" ? "" : " by " + holder.user,
                     holder.program.empty() ? "" : " (" + holder.program + ")");
}

std::optional<TestOutcome> gravity_of(const Result& result, const Alert& alert) {
  const Watch* watch = watch_of(result, alert);
  if (alert.stale || alert.level < Level::kWarning || watch == nullptr || watch->is_about_use ||
      (watch->follows_load && alert.level < Level::kCritical))
    return std::nullopt;
  return watch->is_about_setting ? TestOutcome::kError : TestOutcome::kFail;
}

std::string slot_of(const Result& result, const Device& card) {
  for (const Collection& collection : result.collections) {
    for (const Record& record : collection.records) {
      const std::string generation = format_cell(record.cell(Role::kSlotGeneration));
      if (!generation.empty() && record.id() == card.id()) return ", PCIe " + generation;
    }
  }
  return {};
}

bool knows_processes(const Result& result) {
  return std::ranges::any_of(result.collections, [](const Collection& one) {
    return one.manifest->subject == SubjectKind::kProcess && !one.failure;
  });
}

}  // namespace

void complete_for_tests(SettingsTree& tree, const Manifests& manifests) {
  complete_collectors(tree, manifests, CollectorUse::kView);
  for (const Manifest* manifest : manifests) {
    const std::optional<size_t> column = manifest->index_of(Role::kSpareRows);
    if (!column) continue;
    SettingsTree watch;
    for (const auto& [key, value] :
         std::map<std::string, std::string>{{"kind", "avoid"},
                                            {"collector", manifest->name},
                                            {"output", manifest->outputs[*column].name},
                                            {"avoid", "none"},
                                            {"title", "A bank of memory has no spare row left"}})
      watch.set("watch:spare-rows:" + key, value, "the tests");
    if (tree.find("watch:spare-rows:kind") != nullptr) return;
    watch.override_with(tree);
    tree = std::move(watch);
  }
}

Cards cards_in(const Result& result) {
  Cards cards;
  for (const Device& device : devices_of(result)) {
    if (device.selector != "CUDA_VISIBLE_DEVICES") continue;  // Every test is a CUDA program.
    const bool is_whole = device.subject.kind == SubjectKind::kGpu && !device.has_partitions &&
                          device.utilization;  // A card in MIG mode has none.
    const double index = device.index.value_or(-1);
    if (is_whole && device.presence == Presence::kListed && index >= 0 && index < 1024)
      cards.push_back(
          {device.id(), static_cast<unsigned>(index), device.model, slot_of(result, device)});
  }
  std::ranges::sort(cards, {}, &TestedCard::index);
  return cards;
}

std::string kind_of(const Cards& cards) {
  std::map<std::string, size_t> counts;
  for (const TestedCard& card : cards) ++counts[card.model];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [model, count] : counts) parts.push_back(fmt::format("{} x {}", count, model));
  return joined(parts, ", ");
}

std::optional<TestResult> refusal_in(const Result& result, bool is_forced) {
  const auto refusal = [](TestOutcome outcome, const std::string& why) {
    TestResult test;
    test.add(outcome, why);
    return test;
  };
  if (const Problem* failure = result.failure())
    return refusal(TestOutcome::kError, failure->message());
  if (cards_in(result).empty() && !trouble_in(result).empty())
    return refusal(TestOutcome::kError, trouble_in(result));
  if (cards_in(result).empty())
    return refusal(TestOutcome::kSkipped,
                   "There is no card to test. One in MIG mode or without CUDA is left out");
  if (is_forced) return std::nullopt;
  if (const std::string use = use_in(result); !use.empty())
    return refusal(TestOutcome::kSkipped, use + ". Wait, choose cards with --gpu, or use --force");
  if (!knows_processes(result))
    return refusal(TestOutcome::kError,
                   "Its processes cannot be read, so a card may be in use. See 'gpusonde doctor', "
                   "or use --force");
  if (result.status == Level::kCritical)
    return refusal(TestOutcome::kSkipped,
                   "The host has a critical alert. Fix that, or use --force");
  return std::nullopt;
}

std::vector<std::string> unchecked_in(const Result& result, const Cards& cards) {
  std::vector<std::string> notes;
  for (const Device& card : devices_of(result)) {
    if (card.subject.kind == SubjectKind::kGpu && card.presence == Presence::kListed &&
        std::ranges::count(cards, card.id(), &TestedCard::uuid) == 0)
      notes.push_back("Not tested: GPU " + format_number(card.index.value_or(0)) +
                      ", which is in MIG mode, has no CUDA or cannot be read.");
  }
  for (const Collection& one : result.collections) {
    if (one.failure && one.failure->reason == Reason::kNoPermission)
      notes.push_back("Not checked: " + one.manifest->name + ". " + one.failure->message());
  }
  // A card may still be cooling down from a job, so this fails nothing.
  for (const Alert& alert : result.alerts) {
    const Watch* watch = watch_of(result, alert);
    if (watch != nullptr && watch->follows_load && !alert.stale && !gravity_of(result, alert))
      notes.push_back("Before the tests: " + alert.watch + ": " + alert.message + ".");
  }
  return notes;
}

bool has_process(const Result& result) {
  return std::ranges::any_of(devices_of(result), [](const Device& card) {
    return card.why != StateCause::kLoad && card.presence == Presence::kListed &&
           !card.holders.empty();
  });
}

std::string use_in(const Result& result) {
  for (const Device& card : devices_of(result)) {
    if (card.presence == Presence::kListed && !card.holders.empty())
      return use_of(card, card.holders.front());
  }
  return {};
}

std::string other_use_in(const Result& result, const std::string& test, const std::string& before) {
  for (const Device& card : devices_of(result)) {
    size_t pythons = 0;  // Most jobs have the driver test's name, and it is one process.
    for (const Holder& holder : card.holders) {
      const bool is_python = holder.program.starts_with("python");
      const bool is_left_over = !before.empty() && !is_python && may_be_of_test(before, holder);
      if (card.presence == Presence::kListed && !is_left_over &&
          (!may_be_of_test(test, holder) || (is_python && ++pythons > 1)))
        return use_of(card, holder);
    }
  }
  return {};
}

void FaultTracker::add_new_alerts(const Result& result, TestResult& test) {
  for (const Alert& alert : result.alerts) {
    const std::optional<TestOutcome> gravity = gravity_of(result, alert);
    if (!gravity || !told_.insert(alert.key() + std::string(name_of(alert.level))).second) continue;
    test.add(*gravity, alert.is_folded() ? "" : alert.watch + ": " + alert.message);
  }
}

void FaultTracker::add_new_events(const Result& result, TestResult* test) {
  for (const Collection& collection : result.collections) {
    if (!collection.manifest->index_of(Role::kFaultCount)) continue;
    for (const Record& record : collection.records) {
      const std::optional<double> count = number_in(record.cell(Role::kFaultCount));
      if (!count) continue;
      const double before = std::exchange(event_counts_[std::string(record.id())], *count);
      if (*count > before && test != nullptr)
        test->add(TestOutcome::kFail, std::string(record.label()) + " during the test");
    }
  }
}

}  // namespace gpusonde::diag
