#include "config/watch_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "config/value.hpp"
#include "model/fleet_watches.hpp"

namespace gpusonde {
namespace {

constexpr std::string_view kPrefix = "watch:";
constexpr int64_t kMostRuns = 1'000'000;

// watch:NAME:KEY, or watch:NAME:SCOPE:PATTERN:KEY for an override.
struct Entry {
  std::string scope;
  std::string pattern;
  std::string key;
  Value value;
};
using Entries = std::vector<Entry>;

bool has(const std::vector<std::string>& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

const std::vector<std::string>& definition_keys() {
  static const std::vector<std::string> keys{"kind", "collector", "output", "title", "action"};
  return keys;
}

std::map<std::string, Entries> group_by_watch(const SettingsTree& tree) {
  std::map<std::string, Entries> groups;
  for (const auto& [path, setting] : tree.entries()) {
    if (!path.starts_with(kPrefix) || is_of_host_watch(path)) continue;
    const std::string rest = path.substr(kPrefix.size());
    const size_t first = std::min(rest.find(':'), rest.size());
    const size_t last = rest.rfind(':');
    Entry entry{"", "", first == rest.size() ? "" : rest.substr(last + 1), Value(path, setting)};
    if (first < rest.size() && last > first) {
      const size_t second = rest.find(':', first + 1);
      entry.scope = rest.substr(first + 1, second - first - 1);
      if (last > second) entry.pattern = rest.substr(second + 1, last - second - 1);
      if (entry.scope.empty()) entry.scope = "?";
    }
    groups[rest.substr(0, first)].push_back(std::move(entry));
  }
  return groups;
}

const Entry* find_plain(const Entries& entries, std::string_view key) {
  for (const Entry& entry : entries) {
    if (entry.scope.empty() && entry.key == key) return &entry;
  }
  return nullptr;
}

std::optional<Threshold> threshold(const Value& value, WatchKind kind) {
  const std::string text = lower_case(value.text());
  const auto parsed = parse_threshold(text, kind == WatchKind::kBelow);
  if (!parsed && text != "none")
    value.refuse("a number, a range from low to high such as 10:80 or @10:20, or none");
  return parsed;
}

// An index or an unset variable here would be a lasting false alarm, or none at all.
std::vector<std::string> expected_instances(const Value& value) {
  std::vector<std::string> names = split(joined(value.list(), ","), ", ");

  if (names.empty() || std::any_of(names.begin(), names.end(), is_card_index)) {
    value.refuse(
        "UUIDs, as 'gpusonde inventory --format csv' prints them; for a number of GPUs use "
        "expect-count");
  }
  return names;
}

void apply(const Entry& entry, WatchKind kind, Rule& rule) {
  const Value& value = entry.value;
  if (entry.key == "enabled") rule.enabled = value.boolean();
  if (entry.key == "warning") rule.warning = threshold(value, kind);
  if (entry.key == "critical") rule.critical = threshold(value, kind);
  if (entry.key == "avoid") rule.avoid = value.list();
  if (entry.key == "value") rule.allowed = value.list();
  if (entry.key == "expect") rule.expect = expected_instances(value);
  if (entry.key == "expect-count") rule.expect_count = value.integer(0, kMostRuns);
  if (entry.key == "runs") rule.runs = static_cast<unsigned>(value.integer(1, kMostRuns));
  if (entry.key == "clear-runs")
    rule.clear_runs = static_cast<unsigned>(value.integer(1, kMostRuns));
  if (entry.key == "level") {
    rule.level = value.choice({"warning", "critical"}) == 0 ? Level::kWarning : Level::kCritical;
  }
}

// Applies the entries of one scope and pattern.
void apply_all(const Entries& entries, const Entry& like, WatchKind kind, Rule& rule) {
  const auto is_like = [&](const Entry& entry) {
    return entry.scope == like.scope && entry.pattern == like.pattern;
  };
  for (const Entry& entry : entries) {
    if (is_like(entry) && entry.key.starts_with("expect")) rule.enabled = true;
  }
  for (const Entry& entry : entries) {
    if (is_like(entry)) apply(entry, kind, rule);
  }
}

void check_order(const Watch& watch, const Rule& rule, const std::string& where) {
  if (!rule.warning || !rule.critical) return;
  if (rule.warning == rule.critical || !rule.critical->covers(*rule.warning)) return;
  const char* place = rule.warning->low == rule.critical->low ? "above" : "beyond";
  if (rule.warning->high == rule.critical->high) place = "below";
  throw UserError(fmt::format(
      "The warning threshold of watch '{}'{} ({}) is {} its critical one ({}), so it could never "
      "warn. Change watch:{}:warning or watch:{}:critical.",
      watch.name, where, rule.warning->range(), place, rule.critical->range(), watch.name,
      watch.name));
}

// The paths that a mistyped one may have been meant as.
std::vector<std::string> paths_like(const Entry& entry, const Watch& watch,
                                    const std::vector<std::string>& keys) {
  const bool names_scope = entry.scope == "host" || entry.scope == "model";
  const std::string scope =
      entry.pattern.empty() ? ""
                            : (names_scope ? entry.scope : "instance") + ":" + entry.pattern + ":";
  std::vector<std::string> paths;
  paths.reserve(keys.size());
  for (const std::string& key : keys) {
    const bool is_for_whole_watch = key.starts_with("expect") || !has(rule_keys(watch.kind), key);
    paths.push_back(fmt::format("watch:{}:{}{}", watch.name, is_for_whole_watch ? "" : scope, key));
  }
  return paths;
}

void check_paths(const Watch& watch, const Entries& entries, bool is_users_own) {
  std::vector<std::string> keys = rule_keys(watch.kind);
  keys.emplace_back("action");
  if (is_users_own) keys.insert(keys.end(), definition_keys().begin(), definition_keys().end());
  for (const Entry& entry : entries) {
    const bool is_scope = has({"host", "model", "instance"}, entry.scope) && !entry.pattern.empty();
    const bool fits_scope = has(rule_keys(watch.kind), entry.key) &&
                            (entry.scope == "host" || !entry.key.starts_with("expect"));
    if (entry.scope.empty() ? !has(keys, entry.key) : !is_scope || !fits_scope)
      entry.value.refuse_path(paths_like(entry, watch, keys));
    Rule scratch;
    apply(entry, watch.kind, scratch);  // A value for another host is checked too.
  }
}

// The first entry of each pattern in a scope. Longer patterns say more, so they come last and win.
std::vector<const Entry*> patterns_in(const Entries& entries, std::string_view scope) {
  std::vector<const Entry*> firsts;
  for (const Entry& entry : entries) {
    if (entry.scope == scope && (firsts.empty() || firsts.back()->pattern != entry.pattern)) {
      firsts.push_back(&entry);
    }
  }
  std::stable_sort(firsts.begin(), firsts.end(), [](const Entry* a, const Entry* b) {
    return a->pattern.size() < b->pattern.size();
  });
  return firsts;
}

void adjust(Watch& watch, const Entries& entries, const std::string& host,
            std::optional<unsigned> runs) {
  for (const Entry* plain : patterns_in(entries, ""))
    apply_all(entries, *plain, watch.kind, watch.rule);
  if (const Entry* action = find_plain(entries, "action")) watch.action = action->value.text();
  for (const Entry* first : patterns_in(entries, "host")) {
    if (matches_wildcard(lower_case(first->pattern), lower_case(host))) {
      apply_all(entries, *first, watch.kind, watch.rule);
    }
  }
  check_order(watch, watch.rule, "");
  for (const auto by : {Override::By::kModel, Override::By::kInstance}) {
    for (const Entry* first :
         patterns_in(entries, by == Override::By::kModel ? "model" : "instance")) {
      Override entry{by, first->pattern, watch.rule};
      apply_all(entries, *first, watch.kind, entry.rule);
      check_order(watch, entry.rule, " for " + in_quotes(first->pattern));
      watch.overrides.push_back(std::move(entry));
    }
  }
  if (!runs) return;
  if (watch.kind == WatchKind::kReported) watch.finding_runs = runs;
  if (watch.rule.runs > 1) watch.rule.runs = *runs;
  for (Override& entry : watch.overrides) {
    if (entry.rule.runs > 1) entry.rule.runs = *runs;
  }
}

[[noreturn]] void refuse_unknown_watch(const std::string& name, const Entries& entries,
                                       const Manifests& manifests) {
  std::vector<std::string> names;
  for (const Manifest* manifest : manifests) {
    for (const Watch& watch : manifest->watches) {
      if (!has(names, watch.name)) names.push_back(watch.name);
    }
  }
  const std::string nearest = suggestion(name, names);
  throw UserError(
      fmt::format("There is no watch {} (from {}).{} To add your own, set its kind and "
                  "output: watch:NAME:kind and watch:NAME:output.",
                  in_quotes(name), entries.front().value.origin(),
                  nearest.empty() ? " There are " + joined(names, ", ") + "." : nearest));
}

// Returns the manifest of the collector that the user's own watch looks at.
const Manifest& define(Watch& watch, const Entries& entries, const Manifests& manifests) {
  const Entry* kind = find_plain(entries, "kind");
  const Entry* output = find_plain(entries, "output");
  if (kind == nullptr || output == nullptr) refuse_unknown_watch(watch.name, entries, manifests);
  if (watch.name.empty() ||
      watch.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    throw UserError("The name of watch " + in_quotes(watch.name) + " must be of a-z, 0-9 and '-'.");
  }
  constexpr std::array kKinds{WatchKind::kAbove, WatchKind::kBelow,    WatchKind::kAvoid,
                              WatchKind::kRose,  WatchKind::kExpected, WatchKind::kEquals};
  watch.kind =
      kKinds.at(kind->value.choice({"above", "below", "avoid", "rose", "expected", "equals"}));
  watch.output = output->value.text();
  const Entry* title = find_plain(entries, "title");
  watch.title = title == nullptr ? watch.name : title->value.text();
  watch.action = "Check the card and its application.";
  // The user's threshold may be one on power or use, which an active test passes by design.
  watch.follows_load = watch.is_about_setting = watch.kind <= WatchKind::kBelow;
  if (watch.kind == WatchKind::kEquals) {
    watch.action = "Give it the required value.";
    watch.is_about_setting = true;
  }
  if (watch.kind == WatchKind::kRose && find_plain(entries, "critical") == nullptr) {
    watch.rule.warning = Threshold::above(0);
  }

  const Entry* collector = find_plain(entries, "collector");
  const bool needs_number = watch.kind <= WatchKind::kBelow || watch.kind == WatchKind::kRose;
  std::vector<std::string> outputs;
  for (const Manifest* manifest : manifests) {
    if (collector != nullptr && collector->value.text() != manifest->name) continue;
    for (size_t i = 0; i < manifest->column_count(); ++i) {
      const Output& candidate = manifest->column(i);
      if (needs_number && candidate.kind >= OutputKind::kState) continue;
      if (candidate.name == watch.output) return *manifest;
      outputs.push_back(candidate.name);
    }
  }
  if (outputs.empty() && collector != nullptr) collector->value.refuse("the name of a collector");
  output->value.refuse("one of " + joined(outputs, ", "));
}

std::string signature_of(const Rule& rule) {
  const auto threshold = [](const std::optional<Threshold>& one) {
    return one ? one->range() : "";
  };
  return fmt::format("{}|{}|{}|{}|{}|{}|{}|{}|{}", rule.enabled, threshold(rule.warning),
                     threshold(rule.critical), joined(rule.avoid, ",") + joined(rule.allowed, ","),
                     joined(rule.expect, ","), rule.expect_count.value_or(0), name_of(rule.level),
                     rule.runs, rule.clear_runs);
}

// The watch's name with the settings that its counts depend on.
std::string state_key(const Watch& watch) {
  std::string signature = fmt::format("{}|{}|{}|{}", name_of(watch.kind), watch.output,
                                      watch.finding_runs.value_or(0), signature_of(watch.rule));
  for (const Override& entry : watch.overrides) {
    signature += fmt::format("|{}|{}", entry.pattern, signature_of(entry.rule));
  }
  return fmt::format("{}/{:016x}", watch.name, stable_hash(signature));
}

Watch completed(Watch watch, const Manifest& manifest) {
  watch.column = manifest.index_of(watch.output).value_or(0);
  watch.state_key = state_key(watch);
  return watch;
}

// Whether it gives the watch's output for the cards of another vendor.
bool is_counterpart(const Manifest& other, const Manifest& own, const Watch& watch) {
  const auto column = other.index_of(watch.output);
  if (!column || !other.lists_cards() || !own.is_of_devices() || own.vendor.empty() ||
      other.vendor == own.vendor || watch.kind == WatchKind::kExpected)
    return false;
  const Output& output = own.column(own.index_of(watch.output).value_or(0));
  return other.column(*column).unit == output.unit && other.column(*column).kind == output.kind;
}

// By a plugin's watch or the user's own, which had the name first.
bool is_name_taken(const Watch& watch, const Manifest& manifest, const Entries& entries,
                   const std::set<std::string>& declared) {
  return has(manifest.watches_given_up, watch.name) ||
         (manifest.gives_way && find_plain(entries, "kind") != nullptr) ||
         (&manifest == &fleet_manifest() && declared.contains(watch.name));
}

void check_can_raise(const Watch& watch) {
  const Rule& rule = watch.rule;
  const bool is_empty =
      !rule.warning && !rule.critical && rule.avoid.empty() && rule.allowed.empty();
  if (!is_empty || !watch.overrides.empty() || watch.kind == WatchKind::kExpected) return;
  const char* key = watch.kind == WatchKind::kAvoid ? "avoid" : "warning or :critical";
  throw UserError(fmt::format("Watch '{0}' could never raise anything. Set watch:{0}:{1}.",
                              watch.name, watch.kind == WatchKind::kEquals ? "value" : key));
}

}  // namespace

bool is_of_host_watch(std::string_view path) {
  return path.starts_with("watch:unreachable:") || path.starts_with("watch:unchecked:");
}

std::vector<std::string> rule_keys(WatchKind kind) {
  std::vector<std::string> keys{"enabled", "runs", "clear-runs"};
  switch (kind) {
    case WatchKind::kAbove:
    case WatchKind::kBelow:
    case WatchKind::kRose: keys.insert(keys.end(), {"warning", "critical"}); break;
    case WatchKind::kAvoid: keys.insert(keys.end(), {"avoid", "level"}); break;
    case WatchKind::kExpected: keys.insert(keys.end(), {"expect", "expect-count", "level"}); break;
    case WatchKind::kEquals: keys.insert(keys.end(), {"value", "level"}); break;
    case WatchKind::kReported: break;
  }
  return keys;
}

std::map<std::string, std::vector<Watch>> compile_watches(const SettingsTree& tree,
                                                          const Manifests& manifests,
                                                          const std::string& host,
                                                          std::optional<unsigned> runs) {
  const std::map<std::string, Entries> groups = group_by_watch(tree);
  std::set<std::string> declared;
  std::map<std::string, std::vector<Watch>> watches;
  Manifests with_fleet = manifests;
  with_fleet.push_back(&fleet_manifest());
  for (const Manifest* manifest : with_fleet) {
    for (Watch watch : manifest->watches) {
      const auto group = groups.find(watch.name);
      const Entries entries = group == groups.end() ? Entries() : group->second;
      if (is_name_taken(watch, *manifest, entries, declared)) continue;
      declared.insert(watch.name);
      check_paths(watch, entries, false);
      adjust(watch, entries, host, runs);
      watches[manifest->name].push_back(completed(std::move(watch), *manifest));
    }
  }
  for (const auto& [name, entries] : groups) {
    if (declared.contains(name)) continue;
    Watch watch;
    watch.name = name;
    const Manifest& manifest = define(watch, entries, with_fleet);
    check_paths(watch, entries, true);
    adjust(watch, entries, host, runs);
    if (patterns_in(entries, "host").empty()) check_can_raise(watch);
    for (const Manifest* other : manifests) {
      if (find_plain(entries, "collector") == nullptr && is_counterpart(*other, manifest, watch))
        watches[other->name].push_back(completed(watch, *other));
    }
    watches[manifest.name].push_back(completed(std::move(watch), manifest));
  }
  return watches;
}

}  // namespace gpusonde
