#include "invariants.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <set>

#include "base/text.hpp"
#include "output/compat/inventory.hpp"
#include "output/formats/checkmk.hpp"
#include "output/formats/influx.hpp"
#include "output/formats/json.hpp"
#include "output/formats/nagios.hpp"
#include "output/formats/table.hpp"
#include "output/formats/verdicts.hpp"
#include "output/formats/zabbix.hpp"
#include "output/metrics/textfile.hpp"
#include "output/views/free.hpp"
#include "output/views/status.hpp"
#include "output/views/top_screen.hpp"
#include "output/views/who.hpp"

namespace gpusonde::fuzz {
namespace {

void require_json(std::string_view text, std::string_view what) {
  require_clean_text(text, what);
  require(nlohmann::json::accept(text), "JSON parses", text);
}

void require_sound_records(const Collection& collection) {
  // The memo would stay as it is, so such a failure could last for ever.
  const std::string why = collection.failure ? collection.failure->message() : "";
  require(!why.starts_with("The collector ") || !why.ends_with(" Report this to its author."),
          "our collectors keep the rules", why);
  std::set<std::string_view> instances;
  for (const Record& record : collection.records) {
    require(instances.insert(record.id()).second, "instances are distinct", record.id());
    for (size_t i = 0; i < collection.manifest->column_count(); ++i) {
      const auto number = number_in(record.column(i));
      require(!number || std::isfinite(*number), "a reading is finite",
              collection.manifest->column(i).name);
    }
  }
}

void require_sound_nagios(const std::string& text) {
  require_clean_text(text, "the Nagios format");
  const size_t bar = text.find('|');
  if (bar == std::string::npos) return;
  const size_t end = text.find('\n');
  require(bar < end && bar == text.rfind('|'), "one bar, in the first line", text);
  for (const std::string& item : split(text.substr(bar + 1, end - bar - 1), " ")) {
    const std::string value = item.substr(item.find('=') + 1);
    require(parse_number(value.substr(0, value.find_first_not_of("-.0123456789"))).has_value(),
            "performance data is a number", item);
  }
}

void require_sound_checkmk(const std::string& text, size_t card_count) {
  require_clean_text(text, "the Checkmk format");
  const std::vector<std::string> lines = split(text, "\n");
  require(lines.size() == card_count + 2, "one line for each Checkmk service", text);
  std::set<std::string> services;
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::string& line = lines[i];
    const size_t name_end = line.find("\" ", 3);
    require(line[0] >= '0' && line[0] <= '3' && name_end != std::string::npos &&
                line.find("<<<") == std::string::npos,
            "a Checkmk service has a state and a name", line);
    require(services.insert(line.substr(2, name_end - 1)).second, "services are distinct", text);
    const std::string values = split(line.substr(name_end + 2), " ").at(0);
    for (const std::string& one : split(values, "|")) {
      require(one == "-" || parse_number(one.substr(one.find('=') + 1)).has_value(),
              "a Checkmk metric is a number", one);
    }
  }
}

// With "_" for each escaped character, and nothing between the quotes of a field.
std::string without_influx_quoting(std::string_view line) {
  std::string plain;
  bool is_quoted = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool is_escape = line[i] == '\\';
    if (line[i] == '"' && plain.find(' ') != std::string::npos) is_quoted = !is_quoted;
    if (!is_quoted) plain += is_escape ? '_' : line[i];
    if (is_escape) ++i;
  }
  return plain;
}

void require_sound_influx(const std::string& text) {
  require_clean_text(text, "the Influx format");
  for (const std::string& line : split(text, "\n")) {
    const std::vector<std::string> parts = split(without_influx_quoting(line), " ");
    require(parts.size() == 3, "a point has tags, fields and a time", line);
    for (const std::string& field : split(parts[1], ",")) {
      std::string value = field.substr(field.find('=') + 1);
      if (value.ends_with('i')) value.pop_back();
      require(value == "\"" || parse_number(value).has_value(), "a field has a value", field);
    }
  }
}

void require_sound_prometheus(const std::string& text) {
  require_clean_text(text, "the Prometheus format");
  std::set<std::string_view> series;
  for (const std::string_view line : lines_of(text)) {
    if (line.empty() || line.starts_with('#')) continue;
    const size_t space = line.rfind(' ');
    require(series.insert(line.substr(0, space)).second, "series are distinct", line);
    require(parse_number(line.substr(space + 1)).has_value(), "a sample is a number", line);
  }
}

}  // namespace

void require(bool holds, std::string_view rule, std::string_view evidence) {
  if (holds) return;
  std::cerr << "BROKEN INVARIANT: " << rule << ": " << printable(evidence, 2000) << '\n';
  std::abort();
}

// Most text is ASCII, and instrumenting this loop would take most of the fuzzer's time.
#ifdef __clang__
[[clang::no_sanitize("coverage", "address", "undefined")]]
#endif
void require_clean_text(std::string_view text, std::string_view what) {
  const char* const end = text.data() + text.size();
  for (const char* c = text.data(); c != end; ++c) {
    if (*c == '\n' || (*c >= ' ' && *c <= '~')) continue;
    const std::string_view rest(c, static_cast<size_t>(end - c));
    const std::string_view line = rest.substr(0, rest.find('\n'));
    require(printable(line, 4 * line.size()) == line, std::string(what) + " is clean text", line);
    c += line.size() - 1;
  }
}

void require_sound_formats(const Result& result, const std::vector<const Manifest*>& manifests) {
  for (const Collection& collection : result.collections) require_sound_records(collection);
  require_json(format_json(result), "the JSON format");
  require_json(format_zabbix(result), "the Zabbix format");
  require_clean_text(format_table(result), "the table");
  require_sound_nagios(format_nagios(result));
  require_sound_checkmk(format_checkmk(result), verdicts_of(result).cards.size());
  require_sound_influx(format_influx(result));
  require_sound_prometheus(metrics::textfile_of({&result}, manifests));
}

void require_sound_views(const std::vector<const Result*>& results) {
  const views::Style style;
  const views::Offers offers = views::find_free(results, {});
  views::TopScreen top;
  for (const Result* result : results) top.remember(*result);
  for (const std::string& text :
       {views::status_table(results, style, false), views::who_table(results, style),
        views::inventory_table(results, style), views::free_lines(offers),
        views::status_csv(results, false), views::inventory_csv(results),
        joined(top.lines(results, results.size(), style, 24), "\n")}) {
    require_clean_text(text, "a view");
  }
  for (const std::string& text : {views::status_json(results, false), views::who_json(results),
                                  views::inventory_json(results), views::free_json(offers)}) {
    require_json(text, "a view's JSON");
  }
  for (const auto& cards : offers) {
    const std::string devices = views::ids_of(cards);
    require(is_made_of(devices, "-_.:/,"), "free cards are safe in a shell", devices);
  }
}

}  // namespace gpusonde::fuzz
