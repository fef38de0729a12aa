#include "engine/probe/plugins.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "engine/probe/abi.hpp"
#include "engine/probe/manifest_import.hpp"

namespace gpusonde {
namespace {

namespace fs = std::filesystem;

// Found from where this code lies, so that an installed tree can be moved.
fs::path find_plugin_directory() {
  static const char anchor = 0;
  Dl_info info{};
  void* map = nullptr;
  dladdr1(&anchor, &info, &map, RTLD_DL_LINKMAP);
  const std::string_view library = map == nullptr ? "" : static_cast<link_map*>(map)->l_name;
  std::error_code ignored;
  if (!library.empty()) return fs::canonical(library, ignored).parent_path() / "gpusonde";
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored);
  return (program.parent_path() / GPUSONDE_PLUGINS_FROM_PROGRAM).lexically_normal();
}

std::vector<std::string> installed_modules() {
  const fs::path directory = plugin_directory();
  std::vector<std::string> paths;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (entry.path().extension() == ".so") paths.push_back(entry.path());
  }
  if (paths.empty()) {
    throw UserError(
        "There is no plugin in " + in_quotes(directory.string()) +
        ". Install gpusonde again, and move its bin and lib directories only together.");
  }
  // Of two plugins that clash, the later one is left out.
  const auto rank = [own = split(GPUSONDE_OWN_PLUGINS, " ")](const std::string& path) {
    return std::pair(std::ranges::find(own, fs::path(path).filename().string()) - own.begin(),
                     path);
  };
  std::ranges::sort(paths, {}, rank);
  return paths;
}

// The names of those watches of `known` that `added` has too, and that the two cannot share.
std::vector<std::string> watches_of_both(const Manifest& added, const Manifest& known) {
  const bool may_share =
      !added.vendor.empty() && !known.vendor.empty() && added.vendor != known.vendor;
  std::vector<std::string> names;
  for (const Watch& watch : added.watches) {
    const auto has_name = [&](const Watch& other) {
      return other.name == watch.name && (!may_share || other.kind != watch.kind);
    };
    if (std::ranges::any_of(known.watches, has_name)) names.push_back(watch.name);
  }
  return names;
}

// Of their own names or their templates. Empty if there is none.
std::string clash_between(const Manifest& added, const Manifest& known) {
  if (added.name == known.name)
    return "another plugin already has a collector " + in_quotes(added.name);
  for (const Template& pattern : added.templates) {
    const auto differs = [&](const Template& other) {
      return other.id == pattern.id && other != pattern;
    };
    if (std::any_of(known.templates.begin(), known.templates.end(), differs))
      return "the collector '" + known.name + "' has another template '" + pattern.id + "'";
  }
  return {};
}

void check_no_clash(const Manifest& added, const Manifest& known) {
  if (const std::string clash = clash_between(added, known); !clash.empty()) throw UserError(clash);
  if (const auto names = watches_of_both(added, known); !names.empty())
    throw UserError("the collector '" + known.name + "' already has a watch '" + names.front() +
                    "'");
}

void fail_as_stand_in(const gpusonde_step* step) {
  const std::string message =
      "No plugin that has loaded has the collector " + in_quotes(step->setting(step, "name")) +
      ". Repair the plugin that the notes name, or correct the collector's name.";
  step->fail(step, GPUSONDE_OUTCOME_MISCONFIGURED, "bad-settings", message.c_str());
}

}  // namespace

const std::string& plugin_directory() {
  static const std::string directory = find_plugin_directory();
  return directory;
}

Plugins::Plugins(const std::vector<std::string>& extra_files) {
  const auto fault_in = [this](const std::string& path) -> std::optional<std::string> {
    try {
      // Without a slash, dlopen would search the library path.
      load(path.find('/') == std::string::npos ? "./" + path : path);
      return std::nullopt;
    } catch (const UserError& error) {
      return "Cannot use the plugin " + in_quotes(path) + ": " + error.what() + ".";
    }
  };
  for (const std::string& path : installed_modules()) {
    if (const auto fault = fault_in(path))
      faults_.push_back(printable(*fault + " Repair or remove it.", limits::kMessageBytes));
  }
  for (const std::string& path : extra_files) {
    if (const auto fault = fault_in(path)) throw FileError(*fault, path);
  }
}

void Plugins::load(const std::string& path) {
  std::unique_ptr<void, int (*)(void*)> module(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL),
                                               dlclose);
  if (!module) throw UserError(printable(abi::view(dlerror()), 300));
  if (std::find(modules_.begin(), modules_.end(), module) != modules_.end()) return;

  const auto entry = reinterpret_cast<decltype(&gpusonde_plugin_entry)>(
      dlsym(module.get(), "gpusonde_plugin_entry"));
  const gpusonde_plugin* offered = entry == nullptr ? nullptr : entry();
  if (offered == nullptr) throw UserError("it has no gpusonde_plugin_entry(), so it is no plugin");
  const auto plugin = abi::copy_of<gpusonde_plugin>(offered);
  if (plugin.abi_version != GPUSONDE_ABI_VERSION) {
    throw UserError(
        fmt::format("it was built for ABI version {}, and this gpusonde has version {}. "
                    "Build it against this release's headers",
                    plugin.abi_version, GPUSONDE_ABI_VERSION));
  }
  // All of a module's collectors are added, or none.
  std::vector<Collector> added;
  for (const auto& functions : abi::copies_of(plugin.collectors, plugin.collector_count)) {
    Manifest manifest = import_manifest(functions);
    for (const Manifest* known : manifests_) {
      if (!known->gives_way || manifest.gives_way) check_no_clash(manifest, *known);
    }
    for (const Collector& sibling : added) check_no_clash(manifest, sibling.manifest);
    added.push_back({std::move(manifest), functions});
  }
  modules_.push_back(std::move(module));
  for (Collector& collector : added) {
    make_way_for(collector.manifest);
    manifests_.push_back(&collectors_.emplace_back(std::move(collector)).manifest);
  }
}

// A collector that needs one which gives way goes with it, and so does one that watches the same
// vendor's cards.
void Plugins::make_way_for(const Manifest& added) {
  std::vector<std::string> gone;
  for (Collector& collector : collectors_) {
    Manifest& known = collector.manifest;
    if (!known.gives_way || std::ranges::count(manifests_, &known) == 0) continue;
    const std::vector<std::string> watches = watches_of_both(added, known);
    const std::string words =
        "A plugin's collector " + in_quotes(added.name) + " takes the place of ";
    if (std::ranges::find_first_of(known.needs, gone) != known.needs.end() ||
        !clash_between(added, known).empty() ||
        (!watches.empty() && !known.vendor.empty() && known.vendor == added.vendor)) {
      gone.push_back(known.name);
      std::erase(manifests_, &known);
      displacements_.push_back(words + "gpusonde's own " + in_quotes(known.name) + ".");
      continue;
    }
    for (const std::string& name : watches) {
      known.watches_given_up.push_back(name);
      displacements_.push_back(words + in_quotes(known.name) + " for the watch " + in_quotes(name) +
                               ".");
    }
  }
}

std::vector<std::string> Plugins::omissions() const {
  std::vector<std::string> all = faults_;
  all.insert(all.end(), displacements_.begin(), displacements_.end());
  return all;
}

const Manifest* Plugins::find(std::string_view name) const {
  const auto found = std::find_if(manifests_.begin(), manifests_.end(),
                                  [&](const Manifest* one) { return one->name == name; });
  return found == manifests_.end() ? nullptr : *found;
}

bool Plugins::has_loaded(std::string_view name) const {
  const Manifest* manifest = find(name);
  return manifest != nullptr && functions_of(*manifest).step != fail_as_stand_in;
}

void Plugins::add_stand_in(const std::string& name) {
  gpusonde_collector functions{};
  functions.step = fail_as_stand_in;
  Manifest manifest;
  manifest.name = name;
  manifest.noun = "instance";
  manifest.settings.push_back({"name", "text", name, ""});
  manifests_.push_back(
      &collectors_.emplace_back(Collector{std::move(manifest), functions}).manifest);
}

const gpusonde_collector& Plugins::functions_of(const Manifest& manifest) const {
  const auto is_its = [&](const Collector& one) { return &one.manifest == &manifest; };
  return std::ranges::find_if(collectors_, is_its)->functions;
}

std::vector<const Template*> templates_of(const std::vector<const Manifest*>& manifests) {
  std::vector<const Template*> templates;
  for (const Manifest* manifest : manifests) {
    for (const Template& pattern : manifest->templates) {
      const auto is_same = [&](const Template* known) { return known->id == pattern.id; };
      if (!pattern.is_active && std::none_of(templates.begin(), templates.end(), is_same))
        templates.push_back(&pattern);
    }
  }
  return templates;
}

}  // namespace gpusonde
