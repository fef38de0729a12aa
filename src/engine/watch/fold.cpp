#include "engine/watch/fold.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "engine/watch/observe.hpp"

namespace gpusonde {
namespace {

bool explains(const Result& result, const Alert& one, const Alert& other) {
  const std::vector<std::string>& names = watch_of(result, one)->explains;
  return std::find(names.begin(), names.end(), other.watch) != names.end();
}

// By watch: the length of the longest chain of raised watches that it explains.
std::map<std::string_view, size_t> depths_of(const Result& result) {
  std::map<std::string_view, const Watch*> raised;
  for (const Alert& alert : result.alerts) {
    const Watch& watch = *watch_of(result, alert);
    raised[watch.name] = &watch;
  }
  std::map<std::string_view, size_t> depths;
  for (size_t round = 0; round < raised.size(); ++round) {
    for (const auto& [name, watch] : raised) {
      for (const std::string& other : watch->explains) {
        if (raised.contains(other)) depths[name] = std::max(depths[name], depths[other] + 1);
      }
    }
  }
  return depths;
}

// Too few instances is no news when as many have alerts of their own for being gone.
void fold_shortfall(Alert& shortfall, const Result& result) {
  const SubjectKind kind = result.find(shortfall.collector)->manifest->subject;
  std::set<std::string_view> gone;
  const Alert* first = nullptr;
  for (const Alert& alert : result.alerts) {
    const bool is_gone = alert.absence != Absence::kNone && alert.subject.kind == kind;
    if (alert.stale || !is_gone || alert.level < shortfall.level) continue;
    gone.insert(alert.subject.id);
    if (first == nullptr) first = &alert;
  }
  const size_t found = static_cast<size_t>(number_in(shortfall.value).value_or(0));
  if (first != nullptr && found + gone.size() >= watch_of(result, shortfall)->rule.expect_count) {
    shortfall.caused_by = first->caused_by.value_or(first->name());
  }
}

}  // namespace

void join_names_of_gone_cards(Result& result) {
  for (Alert& expected : result.alerts) {
    if (!expected.is_of_gone_device() || watch_of(result, expected)->kind != WatchKind::kExpected)
      continue;
    for (const Alert& other : result.alerts) {
      if (other.watch != expected.watch && other.is_of_gone_device() &&
          names_instance(expected.subject.id, other.subject.id)) {
        expected.cause = other.cause;
        if (expected.subject.id == other.subject.id) continue;
        expected.subject = {SubjectKind::kOther, expected.subject.id, other.subject.id};
      }
    }
  }
}

void fold_alerts(Result& result) {
  // Among equals, the watch that explains the other comes first, and then the collector's own
  // finding.
  auto depths = depths_of(result);
  const auto rank = [&](const Alert& alert) {
    const Watch& watch = *watch_of(result, alert);
    return std::tuple(!alert.stale, alert.level, depths[watch.name],
                      watch.kind == WatchKind::kReported);
  };
  std::stable_sort(result.alerts.begin(), result.alerts.end(),
                   [&](const Alert& a, const Alert& b) { return rank(a) > rank(b); });

  std::map<std::string, const Alert*> by_cause;
  std::map<std::string_view, std::vector<const Alert*>> by_instance;
  for (Alert& alert : result.alerts) {
    if (alert.cause == kShortfallCause) continue;
    const Alert* kin = &alert;
    if (!alert.cause.empty()) kin = by_cause.emplace(lower_case(alert.cause), &alert).first->second;
    std::vector<const Alert*>& neighbours = by_instance[alert.subject.id];
    for (const Alert* earlier : neighbours) {
      if (kin == &alert && (explains(result, *earlier, alert) || explains(result, alert, *earlier)))
        kin = earlier;
    }
    neighbours.push_back(&alert);
    if (kin != &alert) alert.caused_by = kin->caused_by.value_or(kin->name());
  }
  for (Alert& alert : result.alerts) {
    if (alert.cause == kShortfallCause && !alert.stale) fold_shortfall(alert, result);
  }
}

}  // namespace gpusonde
