#include "engine/watch/facts.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr size_t kMostUsesInMessage = 6;
constexpr size_t kMostValues = 100;

void add_facts(Alert& alert, const std::vector<Fact>& facts) {
  std::string names;
  std::vector<std::string> uses;
  for (const Fact& fact : facts) {
    std::vector<std::string>& values = (fact.is_use ? alert.affects : alert.identity)[fact.name];
    if (values.size() >= (fact.is_use ? kMostValues : 1) ||
        std::find(values.begin(), values.end(), fact.value) != values.end()) {
      continue;
    }
    values.push_back(fact.value);
    const std::string words = fact.label + " " + fact.value;
    if (fact.is_use) {
      uses.push_back(words);
    } else if (const std::string unnamed = "A " + fact.label + " (";
               alert.message.starts_with(unnamed)) {
      alert.message.replace(0, unnamed.size(), words + " (");
    } else if (!fact.label.empty() && alert.message.find(words) == std::string::npos) {
      names += ", " + words;
    }
  }
  // The names go into the brackets that hold the instance, or else at the end.
  const size_t open = alert.message.find("(" + alert.subject.id);
  const size_t close = alert.message.find(')', open);
  if (close != std::string::npos) {
    alert.message.insert(close, names);
  } else if (!names.empty()) {
    alert.message += " (" + names.substr(2) + ")";
  }
  if (uses.empty()) return;
  const size_t left_out = uses.size() - std::min(uses.size(), kMostUsesInMessage);
  uses.resize(uses.size() - left_out);
  alert.message += (alert.message.ends_with('.') ? "" : ".") +
                   (" It affects " + joined(uses, ", ")) +
                   (left_out == 0 ? "" : " and " + std::to_string(left_out) + " more");
}

}  // namespace

void add_facts_to_alerts(Result& result) {
  if (result.alerts.empty()) return;
  std::map<std::string, std::vector<Fact>> by_instance;
  for (const Collection& collection : result.collections) {
    for (const Fact& fact : collection.facts.all()) by_instance[fact.instance].push_back(fact);
  }
  for (Alert& alert : result.alerts) add_facts(alert, by_instance[alert.subject.id]);
}

}  // namespace gpusonde
