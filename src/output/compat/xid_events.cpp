#include "output/compat/xid_events.hpp"

#include <fmt/format.h>

namespace gpusonde {

std::vector<Event> xid_events_of(const Result& result) {
  std::vector<Event> events;
  const Collection* xids = result.find("xid");
  if (xids == nullptr || xids->is_kept) return events;
  for (const Record& record : xids->records) {
    const auto text = [&](std::string_view output) { return format_cell(record.cell(output)); };
    const std::chrono::seconds age(parse_integer(text("age")).value_or(0));
    events.push_back(
        {result.time - age, result.host, text("gpu").empty() ? text("pci-address") : text("gpu"),
         kXidEventKind, text("source") + " " + text("code"), text("class"),
         fmt::format("{} ({} since the boot). {}", text("description"), text("events"),
                     text("message")),
         fmt::format("{} {} {} {}", result.host, result.boot_id, record.id(), text("events"))});
  }
  return events;
}

}  // namespace gpusonde
