#include "model/result.hpp"

#include <algorithm>

#include "model/limits.hpp"
#include "model/text.hpp"

namespace gpusonde {

bool has_value(const Cell& cell) {
  return std::holds_alternative<double>(cell) || std::holds_alternative<std::string>(cell);
}

std::string format_cell(const Cell& cell, std::string_view unit) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  const auto* number = std::get_if<double>(&cell);
  if (number == nullptr) return {};
  return unit.empty() ? format_number(*number) : format_number(*number) + ' ' + std::string(unit);
}

const Cell& Record::column(size_t index) const {
  static const Cell absent;
  if (index < cells.size()) return cells[index];
  return rates.empty() ? absent : rates[index - cells.size()];
}

std::string Record::full_name() const {
  return label == instance ? instance : label + " (" + instance + ")";
}

std::string_view name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::kOk: return "ok";
    case Outcome::kMisconfigured: return "misconfigured";
    case Outcome::kUnreachable: return "unreachable";
    case Outcome::kFailed: return "failed";
    case Outcome::kSkipped: return "skipped";
  }
  return "failed";
}

std::optional<Outcome> outcome_named(std::string_view name) {
  for (const Outcome outcome : {Outcome::kOk, Outcome::kMisconfigured, Outcome::kUnreachable,
                                Outcome::kFailed, Outcome::kSkipped}) {
    if (name_of(outcome) == name) return outcome;
  }
  return std::nullopt;
}

const Cell& Collection::cell(const Record& record, std::string_view output) const {
  static const Cell absent;
  const auto index = manifest->index_of(output);
  return index ? record.column(*index) : absent;
}

std::string Collection::model_of(std::string_view instance) const {
  const auto found = models.find(instance);
  return found == models.end() ? "" : found->second;
}

void Result::add_problem(std::string message) {
  message = printable(message, limits::kMessageBytes);
  problems.push_back(std::move(message));
  status = std::max(status, Level::kUnknown);
}

const Collection* Result::find(std::string_view collector) const {
  for (const Collection& collection : collections) {
    if (collection.manifest->name == collector) return &collection;
  }
  return nullptr;
}

const Cell& Result::cell(std::string_view collector, std::string_view instance,
                         std::string_view output) const {
  static const Cell absent;
  const Collection* collection = find(collector);
  if (collection == nullptr) return absent;
  for (const Record& record : collection->records) {
    if (record.instance == instance) return collection->cell(record, output);
  }
  return absent;
}

std::string trouble_in(const Result& result) {
  for (const Collection& collection : result.collections) {
    if (collection.failure && collection.outcome() != Outcome::kSkipped)
      return collection.failure->reason + ": " + collection.failure->message;
    if (!collection.problems.empty()) return collection.problems.front();
  }
  return result.problems.empty() ? "" : result.problems.front();
}

bool is_card_index(std::string_view typed) {
  return typed.size() < 8 && parse_integer(typed);
}

bool names_instance(std::string_view typed, std::string_view instance) {
  const std::string part = lower_case(typed);
  const std::string whole = lower_case(instance);
  return matches_wildcard(part, whole) ||
         (part.size() >= 8 && whole.find(part) != std::string::npos);
}

const Rule& rule_for(const Watch& watch, std::string_view instance, std::string_view model) {
  const Rule* rule = &watch.rule;
  for (const Override& candidate : watch.overrides) {
    if (candidate.by == Override::By::kInstance
            ? names_instance(candidate.pattern, instance)
            : !model.empty() &&
                  matches_wildcard(lower_case(candidate.pattern), lower_case(model))) {
      rule = &candidate.rule;
    }
  }
  return *rule;
}

const Rule& rule_for(const Watch& watch, const Collection& collection, const Record& record) {
  if (watch.overrides.empty()) return watch.rule;
  return rule_for(watch, record.instance, collection.model_of(record.instance));
}

}  // namespace gpusonde
