// gpusonde report: the evidence on one card, or the cards and hosts that fail again and again.
#include <fmt/format.h>

#include <algorithm>

#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/history_command.hpp"
#include "output/formats/grid.hpp"

namespace gpusonde::cli {
namespace {

constexpr size_t kTicketWidth = 100;
constexpr size_t kMostShownEvents = 40;

std::string ticket_names(const Json& card) {
  Grid grid;
  for (const auto& [label, field] : {std::pair("Model", "model"),
                                     {"UUID", "uuid"},
                                     {"Serial number", "serial"},
                                     {"VBIOS", "vbios"},
                                     {"Driver", "driver"}}) {
    grid.add({label, card.contains(field) ? shown_field(card, field) : "not known"});
  }
  for (const Json& place : card.at("places")) {
    std::string words = shown_field(place, "host");
    if (place.contains("index")) words += ", GPU " + shown_field(place, "index");
    if (place.contains("pci_address")) words += ", PCI " + shown_field(place, "pci_address");
    grid.add({place.value("present", false) ? "Is in" : "Was in", words});
  }
  grid.add({"Incidents", std::to_string(card.value("incidents", 0))});
  return grid.text();
}

std::string ticket_counters(const Json& snapshots) {
  if (snapshots.empty())
    return "No counters are saved. The server saves them at each alert on the card.\n";
  const Json& latest = snapshots.front();
  Grid grid;
  for (const auto& item : latest.at("counters").items()) {
    const Json& value = item.value();
    grid.add({printable(item.key(), 100),
              printable(value.is_string() ? value.get<std::string>() : value.dump(), 100)});
  }
  return fmt::format("Counters at the alert '{}' of {}:\n{}", shown_field(latest, "watch"),
                     shown_field(latest, "time"), grid.text("  "));
}

std::string ticket_events(const Json& events) {
  std::string text = "Events, the newest first:\n";
  for (size_t i = 0; i < std::min(events.size(), kMostShownEvents); ++i) {
    const auto field = [&](const char* name) { return shown_field(events.at(i), name); };
    const std::string head =
        joined({field("time"), field("host"), field("name"), field("state")}, " ");
    text += "  " +
            wrapped(std::string(trimmed(head)) + ": " + field("message"), kTicketWidth - 2, 4) +
            "\n";
  }
  return events.size() <= kMostShownEvents
             ? text
             : text + "  'gpusonde history --events --gpu' has the earlier ones.\n";
}

class Report final : public HistoryCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        question("gpu", "CARD", "The UUID, 8 or more of its characters, or the serial number")};
    for (Flag& flag : range_flags("90d")) flags.push_back(std::move(flag));
    flags.push_back(question("by", "WHAT", "List only the offenders by gpu, or by host"));
    add_sources(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde report --gpu 1652923014587 >ticket.txt\n"
           "  gpusonde report --from 30d\n"
           "  gpusonde report --by host --format csv\n\n"
           "With --gpu it prints what a replacement ticket needs, also after the card is\n"
           "gone. Without, it lists the cards and hosts that had more than one incident.\n";
  }

 private:
  int ask_and_print() override {
    if (asks("gpu")) {
      print_tickets();
    } else if (asks("by") || format() != "table") {
      print_offenders(asks("by") ? words()["by"] : "gpu");
    } else {
      print_offenders("gpu");
      print("\n");
      print_offenders("host");
    }
    return 0;
  }

  void print_offenders(const std::string& by) {
    words_for_no_rows = fmt::format("No {} had more than one incident in that time.\n",
                                    by == "gpu" ? "card" : "host");
    words()["by"] = by;
    words().try_emplace("from", "90d");
    print_answer("offenders", kWeek, store::ask_offenders);
  }

  void print_tickets() {
    check_format(format(), {"table", "json"});
    if (words().size() > 1)
      throw UserError("A card's report covers its whole life, so --gpu takes no other filter.");
    const store::Question asked = store::Question::of(words(), kWeek);
    Json cards;
    if (has_server()) {
      cards = Json::parse(fetch("report", "json"));
    } else {
      store::Database history = open_history();
      cards = store::ask_report(history, asked);
    }
    if (format() == "json") return print(json_text(cards) + "\n");
    std::vector<std::string> tickets;
    for (const Json& card : cards) {
      tickets.push_back(joined({ticket_names(card), ticket_counters(card.at("snapshots")),
                                ticket_events(card.at("events"))},
                               "\n"));
    }
    print(joined(tickets, "\n\n"));
  }
};

}  // namespace

std::unique_ptr<Command> make_report() {
  return std::make_unique<Report>();
}

}  // namespace gpusonde::cli
