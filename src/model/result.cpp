#include "model/result.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {

void Collection::add_record(std::string_view id, std::string_view label, std::string_view key,
                            std::span<const CellView> outputs, bool has_rates) {
  if (!table) {
    table = std::make_shared<RecordTable>(*manifest, has_rates);
    records.reserve(8);
  }
  records.emplace_back(*table, table->add(id, label, key, outputs));
}

Collection empty_collection(const Manifest* manifest, const std::vector<Watch>* watches,
                            SharedValue<Problem> failure) {
  Collection collection;
  collection.manifest = manifest;
  collection.watches = watches;
  collection.failure = std::move(failure);
  return collection;
}

void Collection::doubt(const std::string& card) {
  if (!doubts(card)) doubted.insert(std::ranges::lower_bound(doubted, card), card);
}

bool Collection::doubts(const std::string& card) const {
  return std::ranges::binary_search(doubted, card);
}

std::string Collection::model_of(std::string_view instance) const {
  if (!models) return {};
  const auto found = models->find(instance);
  return found == models->end() ? "" : found->second;
}

const Problem* Result::failure() const {
  if (login) return &*login;
  const auto lists_devices = [](const Collection& one) { return one.manifest->lists_devices; };
  const bool has_list = std::any_of(collections.begin(), collections.end(), lists_devices);
  const Problem* first = nullptr;
  // Where no collector lists devices, the first one stands in.
  for (const Collection& collection : collections) {
    if (has_list && !lists_devices(collection)) continue;
    if (!collection.failure) return nullptr;
    if (first == nullptr || first->outcome == Outcome::kSkipped) first = &*collection.failure;
    if (!has_list) break;
  }
  return first;
}

bool Result::is_unreachable() const {
  const Problem* why = failure();
  return why != nullptr && why->outcome == Outcome::kUnreachable;
}

void Result::rename(const std::string& name) {
  host = name;
  for (Alert& alert : alerts) alert.host = name;
}

void Result::name_pods(const std::map<std::string, std::string>& names) {
  pod_names = names;
  for (Alert& alert : alerts) {
    std::vector<std::string> affected;
    for (const auto& [uid, name] : names) {
      const auto holds = [&pod = uid](const auto& use) {
        return std::ranges::count(use.second, pod) > 0;
      };
      if (std::ranges::none_of(alert.affects, holds)) continue;
      affected.push_back(name);
      alert.message = replaced(std::move(alert.message), uid, name);
    }
    if (!affected.empty()) alert.affects["pod_names"] = std::move(affected);
  }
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

Cell Result::cell(std::string_view collector, std::string_view instance,
                  std::string_view output) const {
  const Collection* collection = find(collector);
  if (collection == nullptr) return {};
  for (const Record& record : collection->records) {
    if (record.id() == instance) return copy_of(record.cell(output));
  }
  return {};
}

std::string trouble_in(const Result& result) {
  for (const Collection& collection : result.collections) {
    if (collection.has_failed())
      return collection.failure->reason_name() + ": " + collection.failure->message();
    if (!collection.problems.empty()) return collection.problems.front().message();
  }
  return result.problems.empty() ? "" : result.problems.front();
}

bool has_read_cards(const Result& result) {
  return result.failure() == nullptr &&
         std::ranges::none_of(result.collections, [](const Collection& one) {
           const SubjectKind kind = one.manifest->subject;
           return one.has_failed() &&
                  (is_device(kind) || kind == SubjectKind::kLink || kind == SubjectKind::kProcess);
         });
}

bool is_held_up(const Result& result) {
  return std::ranges::any_of(result.collections, [](const Collection& one) {
    return one.has_reason(Reason::kHung) || one.has_reason(Reason::kSlow);
  });
}

const Watch* watch_of(const Result& result, const Alert& alert) {
  const Collection* source = result.find(alert.collector);
  if (source == nullptr) return nullptr;
  const auto found = std::ranges::find(*source->watches, alert.watch, &Watch::name);
  return found == source->watches->end() ? nullptr : &*found;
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
  return rule_for(watch, record.id(), collection.model_of(record.id()));
}

}  // namespace gpusonde
