#include <fmt/format.h>

#include "base/text.hpp"
#include "config/probe_settings.hpp"
#include "config/scheduler_settings.hpp"
#include "config/server_settings.hpp"
#include "config/watch_settings.hpp"
#include "output/formats/describe.hpp"
#include "output/formats/grid.hpp"

namespace gpusonde {
namespace {

// The first row is the head, and the first column holds names that users type.
using Rows = std::vector<std::vector<std::string>>;

std::string defaults_of(const Watch& watch) {
  const Rule& rule = watch.rule;
  const std::string_view beyond =
      watch.kind == WatchKind::kRose ? "on a rise above" : name_of(watch.kind);
  std::vector<std::string> parts;
  if (!watch.output.empty()) parts.push_back(watch.output);
  if (rule.warning)
    parts.push_back(fmt::format("warning {} {}", beyond, format_number(rule.warning->bound())));
  if (rule.critical) {
    parts.push_back(fmt::format("critical {} {}", beyond, format_number(rule.critical->bound())));
  }
  if (watch.kind == WatchKind::kAvoid) {
    parts.push_back(fmt::format("{} on {}", name_of(rule.level), joined(rule.avoid, " or ")));
  }
  if (watch.kind == WatchKind::kExpected) parts.emplace_back(name_of(rule.level));
  parts.push_back(rule.runs > 1 ? fmt::format("for {} runs", rule.runs) : "at once");
  return joined(parts, ", ");
}

std::vector<Rows> tables_of(const Manifest& manifest) {
  Rows outputs{{"Output", "Label", "Unit", "Note"}};
  for (const Output& output : manifest.outputs) {
    outputs.push_back({output.name, output.label, output.unit, output.note});
  }
  Rows settings{{"Setting", "Default", "Meaning"}};
  for (const DeclaredSetting& setting : manifest.settings) {
    settings.push_back(
        {"collector:" + manifest.name + ":" + setting.name, setting.fallback, setting.help});
  }
  return {outputs, settings};
}

Rows watch_table(const std::vector<const Manifest*>& manifests) {
  Rows rows{{"Watch", "Collector", "Meaning", "Default", "Source", "What to do"}};
  for (const Manifest* manifest : manifests) {
    for (const Watch& watch : manifest->watches) {
      rows.push_back({watch.name, manifest->name,
                      watch.meaning.empty() ? watch.title : watch.meaning,
                      (watch.rule.enabled ? "on: " : "off: ") + defaults_of(watch), watch.basis,
                      watch.action});
    }
  }
  return rows;
}

Rows rows_of(const std::vector<SettingHelp>& settings) {
  Rows rows{{"Setting", "Default", "Meaning"}};
  for (const SettingHelp& setting : settings)
    rows.push_back({setting.path, setting.fallback, setting.help});
  return rows;
}

std::vector<Rows> setting_tables() {
  Rows keys{{"Watch kind", "Keys of watch:NAME:KEY"}};
  for (const WatchKind kind :
       {WatchKind::kAbove, WatchKind::kBelow, WatchKind::kRose, WatchKind::kAvoid,
        WatchKind::kEquals, WatchKind::kExpected, WatchKind::kReported}) {
    keys.push_back({std::string(name_of(kind)), joined(rule_keys(kind), ", ")});
  }
  return {rows_of(describe_settings()), keys};
}

std::string as_text(const Rows& rows) {
  Grid grid;
  for (const auto& row : rows) grid.add(row);
  return grid.text("  ");
}

// For a table whose cells are sentences.
std::string as_paragraphs(const Rows& rows) {
  std::string text;
  for (size_t row = 1; row < rows.size(); ++row) {
    text += "  " + rows[row].front() + "\n";
    for (size_t i = 1; i < rows[row].size(); ++i) {
      if (rows[row][i].empty()) continue;
      text += "    " + wrapped(rows.front()[i] + ": " + rows[row][i], 94, 6) + "\n";
    }
  }
  return text;
}

std::string as_markdown(const Rows& rows) {
  std::string text = "| " + joined(rows.front(), " | ") + " |\n|";
  for (size_t i = 0; i < rows.front().size(); ++i) text += "---|";
  for (size_t i = 1; i < rows.size(); ++i) {
    std::vector<std::string> row = rows[i];
    row.front() = "`" + row.front() + "`";
    text += "\n| " + joined(row, " | ") + " |";
  }
  return text + "\n";
}

std::string describe(const std::vector<const Manifest*>& manifests, std::string_view heading_mark,
                     std::string (*render)(const Rows&), std::string (*render_prose)(const Rows&)) {
  std::vector<std::string> blocks;
  const auto add = [&](const std::string& heading, const std::vector<Rows>& tables) {
    blocks.push_back(fmt::format("{}{}\n", heading_mark, heading));
    for (const Rows& rows : tables) {
      if (rows.size() > 1) blocks.push_back(render(rows));
    }
  };
  for (const Manifest* manifest : manifests) {
    add("Collector " + manifest->name + ": " + manifest->title, tables_of(*manifest));
  }
  add("Watches", {});
  blocks.push_back(render_prose(watch_table(manifests)));
  add("Settings", setting_tables());
  add("Server", {rows_of(describe_server_settings())});
  add("Scheduler", {rows_of(describe_scheduler_settings())});
  add("Receivers", {rows_of(describe_receiver_settings())});
  add("Stores", {rows_of(describe_store_settings())});
  return joined(blocks, "\n");
}

}  // namespace

std::string describe_as_text(const std::vector<const Manifest*>& manifests) {
  return describe(manifests, "", as_text, as_paragraphs);
}

std::string describe_as_markdown(const std::vector<const Manifest*>& manifests) {
  return describe(manifests, "## ", as_markdown, as_markdown);
}

}  // namespace gpusonde
