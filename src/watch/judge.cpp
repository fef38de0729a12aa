#include "watch/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <utility>

#include "model/limits.hpp"
#include "model/text.hpp"
#include "watch/facts.hpp"
#include "watch/fold.hpp"
#include "watch/observe.hpp"
#include "watch/selection.hpp"

namespace gpusonde {
namespace {

// Counts under settings that no check uses any more are dropped after this long.
constexpr std::chrono::days kUnusedLife{30};

std::string signature_of(const Rule& rule) {
  const auto threshold = [](const std::optional<Threshold>& one) {
    return one ? one->range() : "";
  };
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}", rule.enabled, threshold(rule.warning),
                     threshold(rule.critical), joined(rule.avoid, ","), joined(rule.expect, ","),
                     rule.expect_count.value_or(0), name_of(rule.level), rule.runs,
                     rule.clear_runs);
}

class WatchJudge {
 public:
  WatchJudge(const Watch& watch, const std::string& collector, const std::string& boot_id,
             Collection& collection)
      : watch_(watch), collector_(collector), boot_id_(boot_id), collection_(collection) {}

  void apply(const Observations& observations, WatchTracks& tracks) {
    auto unseen = std::exchange(tracks.by_instance, {});
    const auto settle = [&](const Observation& observation, Track track) {
      if (observation.level == Level::kUnknown) {
        hold(observation, track);
      } else {
        count(observation, track);
      }
      if (!track.hysteresis.at_rest() || track.counter) {
        tracks.by_instance[observation.instance] = std::move(track);
      }
    };
    for (const Observation& observation : observations.list) {
      auto known = unseen.extract(observation.instance);
      settle(observation, known ? std::move(known.mapped()) : Track());
    }
    // A threshold or state alert has nothing left to describe once its instance is gone.
    const bool is_about_cells =
        watch_.kind != WatchKind::kExpected && watch_.kind != WatchKind::kReported;
    if (observations.others_clear && is_about_cells) return;
    for (auto& [instance, track] : unseen) {
      Observation observation;
      observation.instance = instance;
      observation.rule = &rule_for(watch_, instance, {});
      observation.level = observations.others_clear ? Level::kOk : Level::kUnknown;
      settle(observation, std::move(track));
    }
  }

 private:
  void hold(const Observation& observation, Track& track) {
    if (observation.ends_at_reboot && track.boot_id != boot_id_) track = {};
    if (track.hysteresis.level() == Level::kOk) return;
    Alert alert = alert_from(observation, track);
    alert.stale = true;
    collection_.alerts.push_back(std::move(alert));
  }

  void count(const Observation& observation, Track& track) {
    const Level before = track.hysteresis.level();
    track.hysteresis.feed(observation.level, observation.runs, observation.rule->clear_runs);
    if (!observation.rule->enabled) track.hysteresis = {};
    const Level held = track.hysteresis.level();
    if (held != before) track.since = collection_.time;
    track.boot_id = boot_id_;
    track.counter = observation.counter;
    if (observation.level != Level::kOk) {
      track.message = observation.message;
      track.action = observation.action.empty() ? watch_.action : observation.action;
      track.cause = observation.cause;
      track.drains_host = observation.action.empty() ? watch_.drains_host : observation.drains_host;
    }
    if (observation.level > held) {
      const Streak& streak = observation.level == Level::kCritical ? track.hysteresis.critical
                                                                   : track.hysteresis.warning;
      collection_.pending.push_back({{collector_, watch_.name, observation.instance},
                                     observation.level,
                                     observation.value,
                                     streak.breaching,
                                     observation.runs,
                                     observation.message});
    }
    if (held == Level::kOk) return;
    Alert alert = alert_from(observation, track);
    alert.value = observation.value;
    if (observation.level < held) {
      const Streak& streak =
          held == Level::kCritical ? track.hysteresis.critical : track.hysteresis.warning;
      alert.message +=
          fmt::format(" (clearing, run {} of {})", streak.clear, observation.rule->clear_runs);
    }
    collection_.alerts.push_back(std::move(alert));
  }

  Alert alert_from(const Observation& observation, const Track& track) const {
    Alert alert;
    alert.name = {collector_, watch_.name, observation.instance};
    alert.level = track.hysteresis.level();
    alert.since = track.since;
    alert.message = track.message;
    alert.action = track.action;
    alert.cause = track.cause;
    alert.drains_host = track.drains_host;
    return alert;
  }

  const Watch& watch_;
  const std::string& collector_;
  const std::string& boot_id_;
  Collection& collection_;
};

}  // namespace

bool is_enabled(const Watch& watch) {
  return watch.rule.enabled || std::any_of(watch.overrides.begin(), watch.overrides.end(),
                                           [](const Override& o) { return o.rule.enabled; });
}

std::string state_key(const Watch& watch) {
  std::string signature = fmt::format("{}|{}|{}|{}", name_of(watch.kind), watch.output,
                                      watch.finding_runs.value_or(0), signature_of(watch.rule));
  for (const Override& entry : watch.overrides) {
    signature += fmt::format("|{}|{}", entry.pattern, signature_of(entry.rule));
  }
  return fmt::format("{}/{:016x}", watch.name, stable_hash(signature));
}

void carry_over(const std::vector<Watch>& watches, WatchState& state) {
  const WatchState before = std::exchange(state, {});
  for (const auto& [key, tracks] : before) {
    for (const Watch& watch : watches) {
      if (key.starts_with(watch.name + "/") && is_enabled(watch))
        state.try_emplace(state_key(watch), tracks);
    }
  }
}

void share_models(Result& result) {
  const auto has_overrides = [](const Watch& watch) { return !watch.overrides.empty(); };
  for (Collection& collection : result.collections) {
    if (std::none_of(collection.watches->begin(), collection.watches->end(), has_overrides))
      continue;
    for (const Collection& source : result.collections) {
      for (const Record& record : source.records) {
        const Cell& model = source.cell(record, "model");
        if (has_value(model)) collection.models.emplace(record.instance, format_cell(model));
      }
    }
  }
}

void judge(Collection& collection, const std::string& boot_id, WatchState& state) {
  for (const Watch& watch : *collection.watches) {
    if (!is_enabled(watch)) continue;
    auto known = state.empty() ? WatchState::node_type() : state.extract(state_key(watch));
    WatchTracks tracks = known ? std::move(known.mapped()) : WatchTracks();
    Observations observations = observe(watch, collection, tracks, boot_id);
    WatchJudge(watch, collection.manifest->name, boot_id, collection).apply(observations, tracks);
    for (auto& [instance, problem] : observations.problems) {
      collection.doubted.insert(instance);
      if (collection.problems.size() < limits::kRemarks)
        collection.problems.push_back(std::move(problem));
    }
    tracks.used = std::chrono::floor<std::chrono::days>(collection.time);
    if (!tracks.by_instance.empty()) state[state_key(watch)] = std::move(tracks);
  }
  std::erase_if(
      state, [&](const auto& entry) { return entry.second.used + kUnusedLife < collection.time; });
}

void conclude(Result& result, const Selection& selection, IndexedCards& indexed) {
  join_names_of_gone_cards(result);
  drop_unselected_alerts(selection, indexed, result);
  fold_alerts(result);
  drop_unselected_records(result);
  add_facts_to_alerts(result);
  result.status = result.problems.empty() ? Level::kOk : Level::kUnknown;
  for (const Alert& alert : result.alerts) {
    result.status = std::max(result.status, alert.stale ? Level::kUnknown : alert.level);
  }
  for (const Collection& collection : result.collections) {
    const bool failed = collection.failure && collection.outcome() != Outcome::kSkipped;
    if (failed || !collection.problems.empty()) {
      result.status = std::max(result.status, Level::kUnknown);
    }
  }
}

}  // namespace gpusonde
