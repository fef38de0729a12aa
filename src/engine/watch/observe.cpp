#include "engine/watch/observe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace gpusonde {
namespace {

Observation about(std::string_view instance, const Rule& rule, Level level) {
  Observation observation;
  observation.instance = instance;
  observation.rule = &rule;
  observation.level = rule.enabled ? level : Level::kOk;
  observation.runs = rule.runs;
  return observation;
}

// Judges one output of every record.
class CellObserver {
 public:
  CellObserver(const Watch& watch, const Collection& collection, const WatchTracks& before,
               const std::string& boot_id)
      : watch_(watch),
        collection_(collection),
        before_(before),
        boot_id_(boot_id),
        column_(watch.column),
        output_(collection.manifest->column(column_)) {}

  Observations observe_all() const {
    Observations observations;
    observations.others_clear = !collection_.failure && !collection_.partial;
    for (const Record& record : collection_.records) {
      const Rule& rule = rule_for(watch_, collection_, record);
      const CellView cell = record.column(column_);
      if (rule.enabled && is_unreadable(cell) && !is_explained(record)) {
        observations.problems.push_back(Problem::remark(
            fmt::format("{}: '{}' could not be read, so watch '{}' cannot judge it.",
                        record.full_name(), output_.name, watch_.name),
            record.subject()));
      }
      if (auto observation = observe_one(record, cell, rule)) {
        observations.list.push_back(std::move(*observation));
      }
    }
    if (watch_.kind == WatchKind::kEquals && watch_.rule.enabled && lacks_any_value()) {
      observations.problems.push_back(
          Problem::remark(fmt::format("The host does not tell '{}', so watch '{}' cannot judge it.",
                                      output_.name, watch_.name)));
    }
    return observations;
  }

 private:
  bool lacks_any_value() const {
    const auto is_told = [&](const Record& one) {
      return !std::holds_alternative<Absent>(one.column(column_));
    };
    return !collection_.records.empty() && std::ranges::none_of(collection_.records, is_told);
  }

  // Whether the collector raises an alert of its own on the instance.
  bool is_explained(const Record& record) const {
    for (const Finding& finding : collection_.findings) {
      if (finding.instance != record.id() || finding.level != Level::kCritical) continue;
      for (const Watch& watch : *collection_.watches) {
        if (watch.name != finding.watch) continue;
        const Rule& rule = rule_for(watch, collection_, record);
        if (rule.enabled && rule.runs == 1) return true;
      }
    }
    return false;
  }

  // Empty for the usual case, in which there is nothing to count or remember.
  std::optional<Observation> observe_one(const Record& record, const CellView& cell,
                                         const Rule& rule) const {
    const auto& tracks = before_.by_instance;
    const auto known = tracks.empty() ? tracks.end() : tracks.find(record.id());
    const Track* track = known == tracks.end() ? nullptr : &known->second;
    const auto* number = std::get_if<double>(&cell);

    Level level = Level::kUnknown;
    std::string words;
    if (watch_.kind == WatchKind::kAvoid && has_value(cell)) {
      level = judge_state(rule, cell, words);
    } else if (watch_.kind == WatchKind::kEquals && has_value(cell)) {
      level = judge_equality(rule, cell, words);
    } else if (watch_.kind == WatchKind::kRose && number != nullptr) {
      level = judge_rise(rule, *number, track, words);
    } else if (number != nullptr) {
      level = judge_threshold(rule, *number, words);
    }
    const bool keeps_counter = watch_.kind == WatchKind::kRose && number != nullptr && rule.enabled;
    if (track == nullptr && level < Level::kWarning && !keeps_counter) return std::nullopt;

    Observation observation = about(record.id(), rule, level);
    observation.ends_at_reboot = true;
    if (has_value(cell)) observation.value = copy_of(cell);
    if (keeps_counter) observation.counter = *number;
    // All cards of a host have one driver, and one alert is to tell of it.
    if (watch_.kind == WatchKind::kEquals) observation.cause = watch_.name + " " + words;
    if (!words.empty()) {
      observation.message = fmt::format("{}: {} {}", record.full_name(), output_.label, words);
    }
    return observation;
  }

  static Level judge_state(const Rule& rule, const CellView& cell, std::string& words) {
    const std::string state = format_cell(cell);
    const auto is_state = [&](const std::string& avoided) {
      return avoided.size() == state.size() && lower_case(avoided) == lower_case(state);
    };
    if (std::none_of(rule.avoid.begin(), rule.avoid.end(), is_state)) return Level::kOk;
    words = "is " + state;
    return rule.level;
  }

  Level judge_equality(const Rule& rule, const CellView& cell, std::string& words) const {
    const auto fits = [&](const std::string& allowed) {
      return (number_in(cell) && number_in(cell) == parse_number(allowed)) ||
             matches_wildcard(lower_case(allowed), lower_case(format_cell(cell)));
    };
    if (rule.allowed.empty() || std::ranges::any_of(rule.allowed, fits)) return Level::kOk;
    words = fmt::format("is {}, and must be {}", format_cell(cell, output_.unit),
                        joined(rule.allowed, " or "));
    return rule.level;
  }

  Level judge_threshold(const Rule& rule, double value, std::string& words) const {
    const Level level = rule.level_at(value);
    if (level != Level::kOk) {
      const Threshold& breached =
          (level == Level::kCritical ? rule.critical : rule.warning).value();
      words = fmt::format("at {}, {}", format_cell(Cell(value), output_.unit),
                          breached.words_for(value, output_.unit));
    }
    return level;
  }

  Level judge_rise(const Rule& rule, double value, const Track* track, std::string& words) const {
    if (track == nullptr || !track->counter) return Level::kOk;
    // A counter that fell, or whose host has rebooted, has started again from zero.
    const bool restarted = track->boot_id != boot_id_ || value < *track->counter;
    if (restarted) return Level::kOk;
    const double rise = value - *track->counter;
    const Level level = rule.level_at(rise);
    if (level != Level::kOk) {
      words = fmt::format("rose by {} to {}", format_number(rise),
                          format_cell(Cell(value), output_.unit));
    }
    return level;
  }

  const Watch& watch_;
  const Collection& collection_;
  const WatchTracks& before_;
  const std::string& boot_id_;
  size_t column_;
  const Output& output_;
};

// What the user expects of a host may be the cards of several vendors.
std::vector<const Collection*> lists_for(const Watch& watch, const Collection& collection,
                                         const Result& result) {
  std::vector<const Collection*> lists;
  for (const Collection& other : result.collections) {
    const bool is_peer = collection.manifest->lists_cards() && other.manifest->lists_cards() &&
                         !other.is_moot() &&
                         std::ranges::count(*other.watches, watch.name, &Watch::name) > 0;
    if (is_peer || &other == &collection) lists.push_back(&other);
  }
  return lists;
}

Observations observe_expected(const Watch& watch, const Collection& collection,
                              const Result& result) {
  const std::vector<const Collection*> lists = lists_for(watch, collection, result);
  Observations observations;
  observations.others_clear = std::ranges::none_of(
      lists, [](const Collection* one) { return one->failure || one->partial; });
  if (!observations.others_clear || lists.front() != &collection) return observations;

  const std::string& noun = collection.manifest->noun;
  std::vector<Record> present;
  for (const Collection* list : lists) {
    std::ranges::copy_if(list->records, std::back_inserter(present), [&](const Record& one) {
      return one.kind() != SubjectKind::kPartition || !list->manifest->lists_cards();
    });
  }
  for (const std::string& instance : watch.rule.expect) {
    const auto is_it = [&](const Record& record) { return names_instance(instance, record.id()); };
    if (std::any_of(present.begin(), present.end(), is_it)) continue;
    const Rule& rule = rule_for(watch, instance, {});
    Observation observation = about(instance, rule, rule.level);
    observation.message = fmt::format("The expected {} {} is absent", noun, instance);
    observation.cause = instance;
    observation.absence = Absence::kGone;
    observations.list.push_back(std::move(observation));
  }
  if (const auto expected = watch.rule.expect_count; expected && present.size() < *expected) {
    Observation observation = about(kHostInstance, watch.rule, watch.rule.level);
    observation.value = static_cast<double>(present.size());
    observation.message =
        fmt::format("Found {} of the {} expected", counted(present.size(), noun), *expected);
    observation.cause = kShortfallCause;
    observations.list.push_back(std::move(observation));
  }
  return observations;
}

Observations observe_findings(const Watch& watch, const Collection& collection) {
  Observations observations;
  observations.others_clear = !collection.failure;
  std::map<std::string_view, const Finding*> gravest;
  for (const Finding& finding : collection.findings) {
    if (finding.watch != watch.name) continue;
    if (finding.instance.empty()) {
      observations.others_clear = false;
    } else if (const Finding*& known = gravest[finding.instance];
               known == nullptr || finding.level > known->level) {
      known = &finding;
    }
  }
  for (const auto& [instance, finding] : gravest) {
    const Rule& rule = rule_for(watch, instance, collection.model_of(instance));
    Observation observation = about(finding->instance, rule, finding->level);
    if (finding->runs > 1) {
      observation.runs = watch.finding_runs.value_or(std::max(finding->runs, rule.runs));
    }
    observation.message = finding->message;
    observation.action = finding->action;
    observation.cause = finding->cause;
    observation.absence = finding->absence;
    observation.drains_host = finding->drains_host;
    observations.list.push_back(std::move(observation));
  }
  return observations;
}

}  // namespace

Observations observe(const Watch& watch, const Collection& collection, const WatchTracks& before,
                     const Result& result) {
  switch (watch.kind) {
    case WatchKind::kExpected: return observe_expected(watch, collection, result);
    case WatchKind::kReported: return observe_findings(watch, collection);
    case WatchKind::kAbove:
    case WatchKind::kBelow:
    case WatchKind::kAvoid:
    case WatchKind::kEquals:
    case WatchKind::kRose: break;
  }
  return CellObserver(watch, collection, before, result.boot_id).observe_all();
}

}  // namespace gpusonde
