#include "output/formats/influx.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "output/formats/verdicts.hpp"

namespace gpusonde {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

// Parsers disagree on a backslash in a tag, so there is none.
std::string influx_tag(std::string text) {
  std::replace(text.begin(), text.end(), '\\', '/');
  return with_backslashes(text, ", =");
}

class Point {
 public:
  Point(const Result& result, const std::string& measurement)
      : result_(result), measurement_("gpusonde_" + field_name(measurement)) {
    for (const auto& [name, value] : result.labels) tag(label_name(name), value);
    tag("host", result.host);
  }

  void tag(const std::string& key, const std::string& value) {
    if (!value.empty()) tags_[key] = influx_tag(value);
  }
  void integer(const std::string& key, int value) {
    fields_.emplace(key, std::to_string(value) + "i");
  }
  void number(const std::string& key, double value) { fields_.emplace(key, format_number(value)); }
  void text(const std::string& key, const std::string& value) {
    fields_.emplace(key, '"' + with_backslashes(value, "\"\\") + '"');
  }

  // A field may never change its type, so the output's kind decides it, and not the cell.
  void reading(const Output& output, const CellView& cell) {
    const std::string key = field_name(output.name);
    const auto* value = std::get_if<double>(&cell);
    if (!has_value(cell) || tags_.contains(key)) return;
    if (output.kind == OutputKind::kState || output.kind == OutputKind::kInfo) {
      text(key, format_cell(cell));
    } else if (value != nullptr) {
      number(key, in_bytes_if_memory(*value, output));
    }
  }

  // Empty without a field.
  std::string line() const {
    if (fields_.empty()) return {};
    std::string line = measurement_;
    for (const auto& [key, value] : tags_) line += "," + key + "=" + value;
    char separator = ' ';
    for (const auto& [key, value] : fields_)
      line += std::exchange(separator, ',') + key + "=" + value;
    return line + " " + std::to_string(result_.time.time_since_epoch().count()) + "000000000\n";
  }

 private:
  const Result& result_;
  std::string measurement_;
  std::map<std::string, std::string> tags_;
  std::map<std::string, std::string> fields_;
};

void add_verdict(Point& point, const Verdict& verdict) {
  const auto level = verdict.level();
  if (!level) return;
  point.integer("level", *level);
  point.text("alerts", verdict.alerts());
}

std::string influx_host(const Result& result, const Verdicts& verdicts) {
  Point point(result, "host");
  point.integer("up", result.was_reached() ? 1 : 0);
  point.integer("status", exit_code_of(result.status));
  point.text("summary", verdicts.summary);
  add_verdict(point, verdicts.host);
  return point.line();
}

// The index and model are fields: as tags, they would start a new series when a card is lost.
std::string influx_card(const Result& result, const CardVerdict& card) {
  Point point(result, "gpu");
  point.tag("uuid", card.uuid);
  if (card.present) point.integer("present", *card.present ? 1 : 0);
  add_verdict(point, card);
  for (const Reading& reading : card.readings) point.reading(*reading.output, reading.cell);
  return point.line();
}

std::string influx_record(const Result& result, const Collection& collection,
                          const Record& record) {
  Point point(result, collection.manifest->name);
  point.tag("uuid", std::string(record.parent()));
  point.tag("id", std::string(record.id()));
  for (size_t i = 0; i < collection.manifest->column_count(); ++i)
    point.reading(collection.manifest->column(i), record.column(i));
  return point.line();
}

}  // namespace

std::string format_influx(const Result& result) {
  const Verdicts verdicts = verdicts_of(result);
  std::string text = influx_host(result, verdicts);
  for (const CardVerdict& card : verdicts.cards) text += influx_card(result, card);
  for (const Collection& collection : result.collections) {
    if (collection.manifest->is_of_devices()) continue;
    for (const Record& record : collection.records)
      text += influx_record(result, collection, record);
  }
  return text;
}

}  // namespace gpusonde
