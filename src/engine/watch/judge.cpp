#include "engine/watch/judge.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "engine/watch/facts.hpp"
#include "engine/watch/fold.hpp"
#include "engine/watch/observe.hpp"
#include "engine/watch/selection.hpp"

namespace gpusonde {
namespace {

// Counts under settings that no check uses any more are dropped after this long.
constexpr std::chrono::days kUnusedLife{30};

class WatchJudge {
 public:
  WatchJudge(const Watch& watch, const std::string& boot_id, SubjectFinder& subjects,
             Collection& collection)
      : watch_(watch), boot_id_(boot_id), subjects_(subjects), collection_(collection) {}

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
      observation.rule = &rule_for(watch_, instance, collection_.model_of(instance));
      observation.level = observations.others_clear ? Level::kOk : Level::kUnknown;
      settle(observation, std::move(track));
    }
  }

 private:
  void hold(const Observation& observation, Track& track) {
    // A fault of the present, such as heat, is not taken for ended in a run that saw nothing.
    const bool waits_for_a_reading =
        collection_.has_failed() && !watch_.rests_on_past && track.absence == Absence::kNone;
    if (track.is_forgotten && !waits_for_a_reading) track = {};
    if (observation.ends_at_reboot && track.boot_id != boot_id_) track = {};
    if (track.hysteresis.level() == Level::kOk) return;
    // The first release stored no subjects.
    if (track.kind == SubjectKind::kOther && track.parent.empty()) place(observation, track);
    Alert alert = alert_from(observation, track);
    alert.stale = true;
    collection_.alerts.push_back(std::move(alert));
  }

  void place(const Observation& observation, Track& track) {
    Subject subject = subjects_.find(collection_, observation.instance, track.absence);
    track.kind = subject.kind;
    track.parent = std::move(subject.parent);
  }

  void count(const Observation& observation, Track& track) {
    if (std::exchange(track.is_forgotten, false) && observation.level == Level::kOk) track = {};
    const Level before = track.hysteresis.level();
    track.hysteresis.feed(observation.level, observation.runs, observation.rule->clear_runs);
    if (!observation.rule->enabled) track.hysteresis = {};
    const Level held = track.hysteresis.level();
    if (held != before) track.since = collection_.time;
    track.boot_id = boot_id_;
    track.counter = observation.counter;
    if (observation.level != Level::kOk) {
      track.absence = observation.absence;
      place(observation, track);
      track.message = observation.message;
      track.action = observation.action.empty() ? watch_.action : observation.action;
      track.cause = observation.cause;
      track.drains_host = observation.action.empty() ? watch_.drains_host : observation.drains_host;
    }
    if (observation.level > held) {
      collection_.pending.push_back({collection_.manifest->name,
                                     watch_.name,
                                     {track.kind, observation.instance, track.parent},
                                     observation.level,
                                     observation.value,
                                     track.hysteresis.streak_for(observation.level).breaching,
                                     observation.runs,
                                     observation.message});
    }
    if (held == Level::kOk) return;
    Alert alert = alert_from(observation, track);
    alert.value = observation.value;
    if (observation.level < held) {
      alert.message +=
          fmt::format(" (clearing, run {} of {})", track.hysteresis.streak_for(held).clear,
                      observation.rule->clear_runs);
    }
    collection_.alerts.push_back(std::move(alert));
  }

  Alert alert_from(const Observation& observation, const Track& track) const {
    Alert alert;
    alert.collector = collection_.manifest->name;
    alert.watch = watch_.name;
    alert.subject = {track.kind, observation.instance, track.parent};
    alert.absence = track.absence;
    alert.rests_on_past = watch_.rests_on_past;
    alert.level = track.hysteresis.level();
    alert.since = track.since;
    alert.message = track.message;
    alert.action = track.action;
    alert.cause = track.cause;
    alert.drains_host = track.drains_host;
    return alert;
  }

  const Watch& watch_;
  const std::string& boot_id_;
  SubjectFinder& subjects_;
  Collection& collection_;
};

}  // namespace

void carry_over(const std::vector<Watch>& watches, WatchState& state) {
  const WatchState before = std::exchange(state, {});
  for (const auto& [key, tracks] : before) {
    for (const Watch& watch : watches) {
      if (key.starts_with(watch.name + "/") && is_enabled(watch))
        state.try_emplace(watch.state_key, tracks);
    }
  }
}

void share_models(Result& result) {
  const auto has_overrides = [](const Watch& watch) { return !watch.overrides.empty(); };
  const auto needs_models = [&](const Collection& one) {
    return std::ranges::any_of(*one.watches, has_overrides);
  };
  if (std::ranges::none_of(result.collections, needs_models)) return;
  const auto models = std::make_shared<std::map<std::string, std::string, std::less<>>>();
  for (Collection& collection : result.collections) {
    if (needs_models(collection)) collection.models = models;
    for (const Record& record : collection.records) {
      const CellView model = record.cell(Role::kModel);
      if (has_value(model)) models->emplace(record.id(), format_cell(model));
    }
  }
}

void judge(Collection& collection, const Result& result, SubjectFinder& subjects,
           WatchState& state) {
  for (const Watch& watch : *collection.watches) {
    if (!is_enabled(watch)) continue;
    auto known = state.empty() ? WatchState::node_type() : state.extract(watch.state_key);
    WatchTracks tracks = known ? std::move(known.mapped()) : WatchTracks();
    Observations observations = observe(watch, collection, tracks, result);
    WatchJudge(watch, result.boot_id, subjects, collection).apply(observations, tracks);
    for (Problem& problem : observations.problems) {
      collection.doubt(problem.subject.id);
      if (collection.problems.size() < limits::kRemarks)
        collection.problems.push_back(std::move(problem));
    }
    tracks.used = std::chrono::floor<std::chrono::days>(collection.time);
    if (!tracks.by_instance.empty()) state[watch.state_key] = std::move(tracks);
  }
  std::erase_if(
      state, [&](const auto& entry) { return entry.second.used + kUnusedLife < collection.time; });
}

void conclude(Result& result, const Selection& selection, IndexedCards& indexed,
              DeviceMemory& known) {
  join_names_of_gone_cards(result);
  known.learn_from(result);
  drop_unselected_alerts(selection, indexed, result);
  fold_alerts(result);
  drop_unselected_records(result);
  add_facts_to_alerts(result);
  for (Alert& alert : result.alerts) {
    alert.host = result.host;
    alert.labels = result.labels;
  }
  settle_status(result);
}

void settle_status(Result& result) {
  result.status = result.problems.empty() ? Level::kOk : Level::kUnknown;
  for (const Alert& alert : result.alerts)
    result.status = std::max(result.status, alert.stale ? Level::kUnknown : alert.level);
  for (const Collection& collection : result.collections) {
    if (collection.has_failed() || !collection.problems.empty()) {
      result.status = std::max(result.status, Level::kUnknown);
    }
  }
}

}  // namespace gpusonde
