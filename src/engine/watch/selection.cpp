#include "engine/watch/selection.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "model/devices.hpp"

namespace gpusonde {
namespace {

struct Candidate {
  std::string index;  // Empty if it is not known.
  std::string parent;
  bool is_identified = true;
};
using Candidates = std::map<std::string, Candidate, std::less<>>;

// Each device that has a record or an alert, or that one of those belongs to.
Candidates candidates_in(const Result& result) {
  Candidates devices;
  for (const Alert& alert : result.alerts) {
    if (alert.subject.device().empty()) continue;
    Candidate& device = devices[alert.subject.device()];
    if (alert.subject.is_device()) device.parent = alert.subject.parent;
    if (alert.absence == Absence::kUnidentified) device.is_identified = false;
  }
  for (const Collection& collection : result.collections) {
    for (const Fact& fact : collection.facts.all()) {
      const auto device = devices.find(fact.instance);
      if (device != devices.end() && fact.name == "index") device->second.index = fact.value;
    }
    for (const Record& record : collection.records) {
      if (!is_device(record.kind())) continue;
      Candidate& device = devices[std::string(record.id())];
      device.parent = record.parent();
      if (device.index.empty()) device.index = format_cell(record.cell(Role::kIndex));
    }
  }
  return devices;
}

// When a card goes, the later ones change their index, so an index stays with the card that had it
// first. A chosen index passes to a card that replaces it, and an ignored one does not.
void pin_indexes(const Selection& selection, const Candidates& devices, bool are_all_listed,
                 IndexedCards& indexed) {
  const auto has = [](const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  std::erase_if(indexed, [&](const auto& pin) {
    const bool is_replaced = are_all_listed && !devices.contains(pin.second);
    return !has(selection.ignored, pin.first) && (!has(selection.only, pin.first) || is_replaced);
  });
  for (const auto& [id, device] : devices) {
    if (device.parent.empty() &&
        (has(selection.only, device.index) || has(selection.ignored, device.index)))
      indexed.try_emplace(device.index, id);
  }
}

bool names_device(const std::string& name, const std::string& id, const IndexedCards& indexed) {
  if (!is_card_index(name)) return !id.empty() && names_instance(name, id);
  const auto pin = indexed.find(name);
  return pin != indexed.end() && pin->second == id;
}

bool is_among(const std::vector<std::string>& names, const std::string& id,
              const IndexedCards& indexed) {
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return names_device(name, id, indexed); });
}

bool names_any(const std::string& name, const Candidates& devices, const IndexedCards& indexed) {
  return std::any_of(devices.begin(), devices.end(),
                     [&](const auto& one) { return names_device(name, one.first, indexed); });
}

void report_empty_choices(const Selection& selection, const Candidates& devices,
                          const IndexedCards& indexed, Result& result) {
  for (const std::string& name : selection.only) {
    if (!names_any(name, devices, indexed))
      return result.add_problem("There is no GPU " + in_quotes(name) +
                                ". Correct --gpu, or find the card.");
  }
  if (!devices.empty() && result.left_out.size() == devices.size())
    result.add_problem("Every GPU is left out, so nothing is checked. Correct --ignore.");
}

bool are_all_listed(const Result& result) {
  return result.failure() == nullptr &&
         std::none_of(result.collections.begin(), result.collections.end(), [](const auto& one) {
           return one.manifest->is_of_devices() && (one.has_failed() || one.partial);
         });
}

}  // namespace

void drop_unselected_alerts(const Selection& selection, IndexedCards& indexed, Result& result) {
  if (selection.only.empty() && selection.ignored.empty()) return indexed.clear();
  const Candidates devices = candidates_in(result);
  pin_indexes(selection, devices, are_all_listed(result), indexed);
  // A partition goes with its card, and a chosen partition keeps its card.
  const auto is_named_by = [&](const std::vector<std::string>& names, const std::string& id,
                               const std::string& parent) {
    return is_among(names, id, indexed) || is_among(names, parent, indexed);
  };
  std::set<std::string> chosen;
  for (const auto& [id, device] : devices) {
    if (selection.only.empty() || !device.is_identified ||
        is_named_by(selection.only, id, device.parent))
      chosen.insert({id, device.parent});
  }
  std::vector<std::string> ignored;
  for (const auto& [id, device] : devices) {
    const bool is_ignored = is_named_by(selection.ignored, id, device.parent);
    if (is_ignored) ignored.push_back(id);
    if (!is_ignored && chosen.contains(id)) continue;
    result.left_out.insert(id);
    if (!device.parent.empty()) result.partly_left_out.insert(device.parent);
  }
  if (result.failure() == nullptr) report_empty_choices(selection, devices, indexed, result);
  for (const std::string& name : selection.ignored) {
    const bool matches = names_any(name, devices, indexed);
    if (matches || are_all_listed(result)) result.ignore_matches[name] = matches;
  }
  if (!ignored.empty()) result.notes.push_back("Ignored: " + joined(ignored, ", "));
  const auto is_left_out = [&](const auto& one) {
    return result.left_out.contains(one.subject.device());
  };
  std::erase_if(result.alerts, is_left_out);
  std::erase_if(result.pending, is_left_out);
  std::erase_if(result.unlisted,
                [&](const KnownDevice& one) { return !is_selected(one, selection, indexed); });
}

bool is_selected(const KnownDevice& device, const Selection& selection,
                 const IndexedCards& indexed) {
  const auto is_named_by = [&](const std::vector<std::string>& names) {
    return is_among(names, device.subject.id, indexed) ||
           is_among(names, device.subject.parent, indexed);
  };
  return !is_named_by(selection.ignored) && (selection.only.empty() || is_named_by(selection.only));
}

std::vector<std::string> unmatched_ignores(const Results& results) {
  std::map<std::string, bool> matches_anywhere;
  for (const Result* result : results) {
    for (const auto& [name, matches] : result->ignore_matches) matches_anywhere[name] |= matches;
  }
  std::vector<std::string> names;
  for (const auto& [name, matches] : matches_anywhere) {
    if (!matches) names.push_back(name);
  }
  return names;
}

void drop_unselected_records(Result& result) {
  if (result.left_out.empty()) return;
  for (Collection& collection : result.collections) {
    std::erase_if(collection.records, [&](const Record& record) {
      return result.left_out.contains(record.id()) || result.left_out.contains(record.parent()) ||
             result.left_out.contains(device_held_by(record));
    });
    std::erase_if(collection.problems, [&](const Problem& problem) {
      return result.left_out.contains(problem.subject.device());
    });
  }
}

}  // namespace gpusonde
