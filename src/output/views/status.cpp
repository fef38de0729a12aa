#include "output/views/status.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/json.hpp"
#include "output/formats/sheet.hpp"
#include "output/formats/statements.hpp"
#include "output/views/problems.hpp"
#include "output/views/resources.hpp"

namespace gpusonde::views {
namespace {

std::string csv_number(std::optional<double> value) {
  return value ? format_number(*value) : "";
}

std::string alerts_on(const Device& card) {
  std::vector<std::string> messages;
  for (const Alert& alert : card.result->alerts) {
    if (alert.subject.device() == card.id()) messages.push_back(alert.message);
  }
  if (messages.empty() && card.why == StateCause::kPartitioned) return card.state_word();
  return messages.empty() ? std::string(card.doubt()) : joined(messages, ". ");
}

}  // namespace

std::string status_table(const Results& results, const Style& style, bool only_problems,
                         bool is_wide, const std::string& silences) {
  Grid grid("lrlrrrll");
  grid.add({"HOST", "GPU", "MODEL", "UTIL", "MEM GiB", "TEMP", "STATE", "USERS", "RESERVED"});
  size_t bookings_width = 0;
  for (const Result* result : results) {
    for (const Device& card : shown_devices_of(*result)) {
      if (only_problems && card.level == Level::kOk) continue;
      const std::string bookings = bookings_text(card);
      bookings_width = std::max(bookings_width, display_width(bookings));
      grid.add({result->host, index_text(card), card.model.empty() ? "-" : short_model(card.model),
                percent_text(card.utilization), memory_text(card),
                temperature_text(card.temperature),
                style.paint(card, clipped(card.state_word(), 11)), users_text(card), bookings});
    }
  }
  grid.drop_empty_last_column();
  // A cut name or time would mislead, so the reservations may run over the edge.
  grid.fit(style.width + bookings_width, {2, 7, 0});
  std::vector<std::string> lines = grid.lines();
  lines.front() = style.bold(lines.front());
  const std::string problems = problems_text(results, style) + silences +
                               out_of_service_line(results) +
                               (bookings_width > 0 ? intrusions_text(results) : "") +
                               (only_problems ? "" : moot_line(results, style));
  return (lines.size() > 1 ? joined(lines, "\n") + "\n\n" : "") +
         (is_wide ? joined(resource_lines(results, style), "\n") + "\n\n" : "") + problems +
         (problems.empty() ? "" : "\n") + wrapped(summary_line(results), style.width, 2) + "\n";
}

std::string status_json(const Results& results, bool only_problems) {
  JsonLines list;
  for (const Result* result : results) {
    if (only_problems && result->status == Level::kOk) continue;
    list.add(format_json(*result));
  }
  return list.text();
}

std::string status_hosts(const Results& results, bool only_problems) {
  std::string text;
  for (const Result* result : results) {
    if (!only_problems || result->status != Level::kOk) text += result->host + "\n";
  }
  return text;
}

std::string status_csv_rows(const Result& result, bool only_problems) {
  std::string text;
  if (only_problems && result.status == Level::kOk) return text;
  const std::string head = csv_text(result.host) + "," + std::string(name_of(result.status)) + ",";
  bool is_explained = false;
  for (const Device& card : shown_devices_of(result)) {
    if (only_problems && card.level == Level::kOk) continue;
    is_explained = is_explained || card.level == result.status;
    text += head +
            joined({card.index ? index_text(card) : "", csv_text(card.id()), csv_text(card.model),
                    std::string(name_of(card.state)), csv_number(card.utilization),
                    csv_number(card.memory_used_mib), csv_number(card.memory_total_mib),
                    csv_number(card.temperature), csv_number(card.power), csv_text(card.users()),
                    csv_text(card.watch), csv_text(alerts_on(card)),
                    csv_text(joined(card.reservers(), ","))},
                   ",") +
            "\n";
  }
  if (!is_explained)
    text += head + ",,,,,,,,,,," + csv_text(summary_of(result, statements_of(result))) + ",\n";
  return text;
}

std::string status_csv(const Results& results, bool only_problems) {
  std::string text =
      "host,status,index,uuid,model,state,utilization_percent,memory_used_mib,memory_total_mib,"
      "temperature_celsius,power_watts,users,watch,problem,reserved_by\n";
  for (const Result* result : results) text += status_csv_rows(*result, only_problems);
  return text;
}

}  // namespace gpusonde::views
