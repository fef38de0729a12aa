#include "base/text.hpp"
#include "config/probe_settings.hpp"
#include "output/formats/describe.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde {
namespace {

Json to_json(const Watch& watch) {
  const Rule& rule = watch.rule;
  Json object{{"name", watch.name},
              {"title", watch.title},
              {"kind", name_of(watch.kind)},
              {"enabled", rule.enabled}};
  if (!watch.output.empty()) object["output"] = watch.output;
  if (rule.warning) object["warning"] = json_number(rule.warning->bound());
  if (rule.critical) object["critical"] = json_number(rule.critical->bound());
  if (watch.kind == WatchKind::kAvoid) object["avoid"] = rule.avoid;
  if (watch.kind == WatchKind::kAvoid || watch.kind == WatchKind::kExpected) {
    object["level"] = name_of(rule.level);
  }
  object["runs"] = rule.runs;
  object["clear-runs"] = rule.clear_runs;
  object["meaning"] = watch.meaning;
  object["basis"] = watch.basis;
  object["explains"] = watch.explains;
  object["action"] = watch.action;
  return object;
}

Json to_json(const Manifest& manifest) {
  Json object{{"title", manifest.title},  {"needs", manifest.needs},   {"outputs", Json::array()},
              {"watches", Json::array()}, {"settings", Json::array()}, {"requests", Json::array()}};
  if (!manifest.goes_by_conventions) object["subject"] = name_of(manifest.subject);
  for (const Output& output : manifest.outputs) {
    object["outputs"].push_back({{"name", output.name},
                                 {"label", output.label},
                                 {"unit", output.unit},
                                 {"kind", name_of(output.kind)},
                                 {"note", output.note}});
  }
  for (const Watch& watch : manifest.watches) object["watches"].push_back(to_json(watch));
  for (const DeclaredSetting& setting : manifest.settings) {
    object["settings"].push_back({{"path", "collector:" + manifest.name + ":" + setting.name},
                                  {"default", setting.fallback},
                                  {"help", setting.help}});
  }
  for (const Template& pattern : manifest.templates) {
    object["requests"].push_back(
        {{"id", pattern.id}, {pattern.reads_files ? "reads" : "runs", joined(pattern.words, " ")}});
  }
  return object;
}

}  // namespace

std::string describe_as_json(const std::vector<const Manifest*>& manifests,
                             const std::vector<std::string>& plugin_faults) {
  Json root{{"schema", kJsonSchema}, {"collectors", Json::object()}, {"settings", Json::array()}};
  for (const Manifest* manifest : manifests)
    root["collectors"][manifest->name] = to_json(*manifest);
  for (const SettingHelp& setting : describe_settings()) {
    root["settings"].push_back(
        {{"path", setting.path}, {"default", setting.fallback}, {"help", setting.help}});
  }
  if (!plugin_faults.empty()) root["problems"] = plugin_faults;
  return json_text(root, 2) + "\n";
}

}  // namespace gpusonde
