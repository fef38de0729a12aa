#include "engine/probe/broken_plugins.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/collector_choice.hpp"
#include "config/value.hpp"
#include "config/watch_settings.hpp"
#include "model/fleet_watches.hpp"

namespace gpusonde {
namespace {

bool is_known_watch(const Plugins& plugins, const SettingsTree& tree, const std::string& name) {
  if (std::ranges::count(fleet_manifest().watches, name, &Watch::name) > 0) return true;
  const Setting* output = tree.find("watch:" + name + ":output");
  const Setting* collector = tree.find("watch:" + name + ":collector");
  return std::ranges::any_of(plugins.manifests(), [&](const Manifest* one) {
    const bool is_users_own = output != nullptr && one->index_of(trimmed(output->value)) &&
                              (collector == nullptr || trimmed(collector->value) == one->name);
    return is_users_own || std::ranges::count(one->watches, name, &Watch::name) > 0;
  });
}

bool names_unknown(const Plugins& plugins, const SettingsTree& tree, const std::string& path) {
  const std::vector<std::string> parts = split(path, ":");
  if (parts.size() < 3) return false;
  if (parts[0] == "collector") return !plugins.has_loaded(parts[1]);
  return parts[0] == "watch" && !is_of_host_watch(path) && !is_known_watch(plugins, tree, parts[1]);
}

bool asks_for_check(const std::string& path, const Setting& setting) {
  if (!path.starts_with("watch:")) return false;
  if (path.ends_with(":enabled")) return Value(path, setting).boolean();
  return !path.ends_with("runs") && !path.ends_with(":action");
}

}  // namespace

UnusedSettings make_do_without_broken(Plugins& plugins, SettingsTree& tree) {
  if (plugins.faults().empty()) return {};
  for (const char* path : {"collectors", "rates"}) {
    const Setting* given = tree.find(path);
    for (const std::string& name : split(given == nullptr ? "" : given->value, ",\n")) {
      if (name != kDefaultCollectors && is_made_of(name, "-_.") && plugins.find(name) == nullptr)
        plugins.add_stand_in(name);
    }
  }
  std::vector<std::string> unused;
  bool ask_for_check = false;
  SettingsTree usable;
  for (const auto& [path, setting] : tree.entries()) {
    if (names_unknown(plugins, tree, path)) {
      unused.push_back(in_quotes(path));
      ask_for_check = ask_for_check || asks_for_check(path, setting);
    } else {
      usable.set(path, setting.value, setting.origin);
    }
  }
  tree = std::move(usable);
  if (unused.empty()) return {};
  return {"No plugin that has loaded knows " + shortened(joined(unused, ", "), 300) +
              ", so that is not checked.",
          ask_for_check};
}

}  // namespace gpusonde
