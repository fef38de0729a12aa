// The settings that every [[store]] has. Its plugin declares the others.
#include <algorithm>

#include "config/server_settings.hpp"
#include "config/settings_table.hpp"

namespace gpusonde {
namespace {

constexpr int64_t kLeastQueue = 64;  // Two batches.

constexpr std::array<TableRow<StoreSettings>, 4> kStore{{
    {"store:kind", "", "csv, influx, or the path of a store plugin",
     [](const Value& v, StoreSettings& s) {
       s.kind = is_made_of(v.text(), "-_") ? v.text() : v.file();
     }},
    {"store:name", "its kind", "The store's name in the log and the metrics",
     [](const Value& v, StoreSettings& s) {
       s.name = v.text();
       if (!is_made_of(s.name, "-_.")) v.refuse("letters, digits, '-', '_' and '.'");
     }},
    {"store:collectors", "all that run", "The collectors whose records go to the store",
     [](const Value& v, StoreSettings& s) {
       s.collectors = v.list();
       if (s.collectors.empty()) v.refuse("one collector or more");
     }},
    {"store:queue", "10000",
     "How many runs may wait to be written; when the queue is full, the oldest are dropped",
     [](const Value& v, StoreSettings& s) {
       s.most_waiting_runs = static_cast<size_t>(v.integer(kLeastQueue, 10'000'000));
     }},
}};

}  // namespace

StoreSettings compile_store(const SettingsTree& tree, const std::string& origin) {
  SettingsTree common;
  SettingsTree own;
  for (const auto& [path, setting] : tree.entries()) {
    const bool is_common = std::ranges::count(kStore, path, &TableRow<StoreSettings>::path) > 0;
    (is_common ? common : own).set(path, setting.value, setting.origin);
  }
  StoreSettings settings = compile_table(common, kStore, "");
  if (settings.kind.empty())
    throw UserError("The store at " + origin +
                    R"( needs a kind: "csv", "influx" or the path of a plugin.)");
  if (settings.name.empty()) settings.name = settings.kind.substr(settings.kind.rfind('/') + 1);
  settings.own = std::move(own);
  settings.origin = origin;
  return settings;
}

std::vector<SettingHelp> describe_store_settings() {
  return help_of(kStore);
}

}  // namespace gpusonde
