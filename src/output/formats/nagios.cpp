#include "output/formats/nagios.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "output/formats/statements.hpp"

namespace gpusonde {
namespace {

// NRPE and other relays cut long output, so detail gives way first.
constexpr size_t kOutputBudget = 4000;
constexpr size_t kLeastDetail = 1000;

// A bar would start perfdata, and a backslash an escape. Nagios changes a semicolon in line 1.
std::string plugin_text(std::string text) {
  std::replace(text.begin(), text.end(), '|', '/');
  std::replace(text.begin(), text.end(), '\\', '/');
  std::replace(text.begin(), text.end(), ';', ',');
  return text;
}

std::string label_text(std::string_view text) {
  return with_plain_characters(std::string(text), ".-");
}

struct Measure {
  std::string_view unit;
  double factor = 1;
};

// Only the classic units: older Icinga reads C as a counter, and rejects W and MiB.
Measure measure_of(const Output& output) {
  if (output.kind == OutputKind::kCounter) return {"c"};
  if (output.unit == "MiB") return {"B", limits::kMebibyte};
  if (output.unit == "%" || output.unit == "s" || output.unit == "B") return {output.unit};
  return {};
}

std::string thresholds_of(const Collection& collection, const Record& record,
                          const Output& output) {
  for (const Watch& watch : *collection.watches) {
    const bool is_below = watch.kind == WatchKind::kBelow;
    if (watch.output != output.name || (!is_below && watch.kind != WatchKind::kAbove)) continue;
    const Rule& rule = rule_for(watch, collection, record);
    if (!rule.enabled) continue;
    const auto range = [&](const std::optional<Threshold>& one) {
      return one ? one->range(measure_of(output).factor) : "";
    };
    return ";" + range(rule.warning) + ";" + range(rule.critical);
  }
  return ";;";
}

std::string perfdata_of(const Result& result) {
  std::vector<std::string> items;
  for (const Collection& collection : result.collections) {
    std::multiset<std::string_view> keys;
    for (const Record& record : collection.records) keys.insert(record.key());
    for (const Record& record : collection.records) {
      const std::string key =
          label_text(keys.count(record.key()) == 1 ? record.key() : record.id());
      for (size_t i = 0; i < collection.manifest->column_count(); ++i) {
        const Output& output = collection.manifest->column(i);
        const auto value = number_in(record.column(i));
        if (!value || output.brief.empty() || output.kind == OutputKind::kInfo) continue;
        const Measure measure = measure_of(output);
        std::string item = fmt::format("{}_{}={}{}{}", key, label_text(output.brief),
                                       format_number(*value * measure.factor), measure.unit,
                                       thresholds_of(collection, record, output));
        item.erase(item.find_last_not_of(';') + 1);
        items.push_back(std::move(item));
      }
    }
  }
  return joined(items, " ");
}

std::vector<std::string> readings_of(const Collection& collection, const Record& record,
                                     bool is_first) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < collection.manifest->column_count(); ++i) {
    const Output& output = collection.manifest->column(i);
    if (!(is_first ? is_shown(output) : !output.brief.empty()) || !has_value(record.column(i)))
      continue;
    parts.push_back(brief_reading(output, record.column(i)));
  }
  return parts;
}

// One for each instance, whichever collectors tell of it.
void add_record_lines(const Result& result, std::vector<std::string>& lines) {
  std::map<std::string_view, size_t> positions;
  for (const Collection& collection : result.collections) {
    for (const Record& record : collection.records) {
      const std::string readings =
          joined(readings_of(collection, record, !positions.contains(record.id())), ", ");
      if (readings.empty()) continue;
      const auto [position, is_new] = positions.try_emplace(record.id(), lines.size());
      if (is_new) lines.push_back(record.full_name() + ": ");
      lines[position->second] += (is_new ? "" : ", ") + readings;
    }
  }
}

}  // namespace

std::string format_nagios(const Result& result) {
  const std::vector<Statement> statements = statements_of(result);
  const std::string perfdata = perfdata_of(result);
  std::string text = fmt::format("GPU {} - {}{}{}\n", upper_case_name(result.status),
                                 plugin_text(summary_of(result, statements)),
                                 perfdata.empty() ? "" : " | ", perfdata);
  std::vector<std::string> lines;
  lines.reserve(statements.size());
  for (const Statement& statement : statements) lines.push_back(statement.line());
  add_record_lines(result, lines);
  const size_t limit = std::max(kOutputBudget, text.size() + kLeastDetail);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (text.size() + lines[i].size() > limit) {
      return text + fmt::format("... {} left out: use --format table\n",
                                counted(lines.size() - i, "line"));
    }
    text += plugin_text(std::move(lines[i])) + "\n";
  }
  return text;
}

std::string format_nagios_error(std::string_view message) {
  return "GPU UNKNOWN - " + plugin_text(printable(message, kLeastDetail)) + "\n";
}

}  // namespace gpusonde
