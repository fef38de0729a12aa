#include "config/probe_settings.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "config/collector_choice.hpp"
#include "config/target_settings.hpp"
#include "config/value.hpp"
#include "config/watch_settings.hpp"
#include "model/fleet_watches.hpp"

namespace gpusonde {
namespace {

constexpr std::string_view kLabelPrefix = "labels:";

std::string path_of(const Manifest& manifest, const DeclaredSetting& setting) {
  return "collector:" + manifest.name + ":" + setting.name;
}

std::string interval_path(const Manifest& manifest) {
  return "collector:" + manifest.name + ":interval";
}

std::vector<std::string> known_paths(const Manifests& manifests) {
  std::vector<std::string> paths;
  for (const CoreSetting& setting : core_settings()) paths.emplace_back(setting.path);
  for (const Manifest* manifest : manifests) {
    paths.push_back(interval_path(*manifest));
    for (const DeclaredSetting& setting : manifest->settings) {
      paths.push_back(path_of(*manifest, setting));
    }
    for (const Watch& watch : manifest->watches) {
      for (const std::string& key : rule_keys(watch.kind)) {
        paths.push_back("watch:" + watch.name + ":" + key);
      }
    }
  }
  return paths;
}

// In the one spelling that a collector has to understand.
std::string normalized(const Value& value, const std::string& type) {
  if (type == "boolean") return value.boolean() ? "true" : "false";
  if (type == "count") return std::to_string(value.integer(0, INT32_MAX));
  if (type == "number") return format_number(value.number());
  if (type == "seconds") return format_number(value.duration().count());
  return value.text();
}

void apply_entries(const SettingsTree& tree, const Manifests& manifests, ProbeSettings& settings) {
  for (const auto& entry : tree.entries()) {
    const std::string& path = entry.first;
    const Value value(path, entry.second);
    const auto core =
        std::find_if(core_settings().begin(), core_settings().end(),
                     [&](const CoreSetting& setting) { return setting.path == path; });
    if (core != core_settings().end()) {
      core->apply(value, settings);
    } else if (path.starts_with(kLabelPrefix)) {
      settings.labels[printable(path.substr(kLabelPrefix.size()), 200)] = value.text();
    } else if (!path.starts_with("watch:") || is_of_host_watch(path)) {
      const std::vector<std::string> paths = known_paths(manifests);
      if (std::find(paths.begin(), paths.end(), path) == paths.end()) value.refuse_path(paths);
    }
  }
}

std::string plan_key(const SettingsTree& tree, const std::string& host) {
  std::string key;
  for (const auto& [path, setting] : tree.entries()) {
    if (path != "runs" && path != "rates" && !path.starts_with("collector") &&
        !path.starts_with("watch:"))
      continue;
    key +=
        path + '\0' + setting.value + '\0' + (path.find(":host:") == std::string::npos ? "" : host);
  }
  return key;
}

class Planner {
 public:
  Planner(const SettingsTree& tree, const Manifests& manifests, const ProbeSettings& settings)
      : tree_(tree),
        manifests_(manifests),
        named_(settings.collector_names),
        rated_(settings.rate_collectors),
        watches_(compile_watches(tree, manifests, settings.target.host, settings.runs)) {}

  Plans plan() {
    for (const Manifest* manifest : manifests_) {
      for (auto& [name, value] : settings_of(*manifest))
        shared_[manifest->name + ":" + name] = value;
    }
    if (tree_.find("rates") != nullptr) {
      for (const std::string& name : rated_) manifest_of(name, "rates");
    }
    for (const std::string& name :
         named_.empty() ? std::vector<std::string>{kDefaultCollectors} : named_) {
      if (name != kDefaultCollectors) {
        add(name, 0);
        continue;
      }
      const Manifests defaults = default_collectors(manifests_);
      // The others alone would call a host well without a look at its cards.
      if (defaults.empty() || !defaults.front()->lists_devices)
        throw UserError("No plugin has a default collector that finds GPUs.");
      for (const Manifest* member : defaults) add(member->name, 0);
    }
    add_what_is_required();
    return {std::move(plans_), std::move(watches_[fleet_manifest().name])};
  }

 private:
  // A required value must not pass because its collector does not run.
  void add_what_is_required() {
    for (const Manifest* manifest : manifests_) {
      const auto has_its_vendor = [&](const CollectorPlan& plan) {
        return manifest->vendor.empty() || plan.manifest->vendor == manifest->vendor;
      };
      const auto requires_value = [](const Watch& watch) {
        return watch.kind == WatchKind::kEquals && is_enabled(watch);
      };
      if (std::ranges::any_of(watches_[manifest->name], requires_value) &&
          std::ranges::any_of(plans_, has_its_vendor))
        add(manifest->name, 1);
    }
  }

  // `path` is the setting that has asked for it.
  const Manifest& manifest_of(const std::string& name, const char* path = "collectors") const {
    std::vector<std::string> names;
    for (const Manifest* manifest : manifests_) {
      if (manifest->name == name) return *manifest;
      names.push_back(manifest->name);
    }
    const Setting* given = tree_.find(path);
    throw UserError("There is no collector " + in_quotes(name) +
                    (given == nullptr ? "" : " (from " + given->origin + ")") + "." +
                    suggestion(name, names) + " The loaded plugins have: " + joined(names, ", ") +
                    ".");
  }

  std::map<std::string, std::string, std::less<>> settings_of(const Manifest& manifest) const {
    std::map<std::string, std::string, std::less<>> values;
    for (const DeclaredSetting& declared : manifest.settings) {
      const std::string path = path_of(manifest, declared);
      const Setting* given = tree_.find(path);
      values[declared.name] =
          given == nullptr ? declared.fallback : normalized(Value(path, *given), declared.type);
    }
    return values;
  }

  void add(const std::string& name, size_t depth) {
    const auto is_it = [&](const CollectorPlan& plan) { return plan.manifest->name == name; };
    if (std::any_of(plans_.begin(), plans_.end(), is_it)) return;
    if (depth > manifests_.size()) {
      throw UserError("The collector " + in_quotes(name) + " needs itself. Repair its plugin.");
    }
    const Manifest& manifest = manifest_of(name);
    for (const std::string& needed : manifest.needs) add(needed, depth + 1);
    CollectorPlan plan;
    plan.manifest = &manifest;
    plan.was_named = std::find(named_.begin(), named_.end(), name) != named_.end();
    plan.is_optional = !plan.was_named && depth == 0 && !manifest.lists_devices;
    const std::string path = interval_path(manifest);
    plan.interval = Seconds(static_cast<double>(manifest.interval_seconds));
    if (const Setting* given = tree_.find(path)) plan.interval = Value(path, *given).duration();
    plan.settings = settings_of(manifest);
    plan.settings.insert(shared_.begin(), shared_.end());
    plan.watches = std::move(watches_[name]);
    const auto is_on_rate = [&](const Watch& watch) {
      return manifest.index_of(watch.output).value_or(0) >= manifest.outputs.size();
    };
    plan.has_rates = std::find(rated_.begin(), rated_.end(), name) != rated_.end() ||
                     std::any_of(plan.watches.begin(), plan.watches.end(), is_on_rate);
    plans_.push_back(std::move(plan));
  }

  const SettingsTree& tree_;
  const Manifests& manifests_;
  const std::vector<std::string>& named_;
  const std::vector<std::string>& rated_;
  std::map<std::string, std::string> shared_;  // Every collector's settings, as COLLECTOR:NAME.
  std::map<std::string, std::vector<Watch>> watches_;
  std::vector<CollectorPlan> plans_;
};

}  // namespace

std::string ProbeSettings::node_name() const {
  if (node_pattern.empty()) return target.host;
  return replaced(replaced(node_pattern, "{host}", target.host), "{short}",
                  target.host.substr(0, target.host.find('.')));
}

ProbeSettings compile_settings(const SettingsTree& tree, const Manifests& manifests,
                               PlanCache* cache) {
  ProbeSettings settings;
  apply_entries(tree, manifests, settings);
  complete_target(settings);
  std::shared_ptr<const Plans> own;
  auto& plans = cache == nullptr ? own : (*cache)[plan_key(tree, settings.target.host)];
  if (!plans) plans = std::make_shared<const Plans>(Planner(tree, manifests, settings).plan());
  settings.collectors = {plans, &plans->collectors};
  settings.fleet_watches = {plans, &plans->fleet_watches};
  return settings;
}

std::vector<std::string> plugin_files(const SettingsTree& tree) {
  const Setting* setting = tree.find("plugins");
  return setting == nullptr ? std::vector<std::string>() : Value("plugins", *setting).files();
}

std::vector<SettingHelp> describe_settings() {
  std::vector<SettingHelp> all;
  for (const CoreSetting& setting : core_settings()) {
    all.push_back(
        {std::string(setting.path), std::string(setting.fallback), std::string(setting.help)});
  }
  all.push_back(
      {"collector:NAME:interval", "",
       "For serve: run this collector less often, at the nearest multiple of the interval"});
  all.push_back(
      {"labels:NAME", "", "A label of your own, passed on in results, metrics and notifications"});
  return all;
}

}  // namespace gpusonde
