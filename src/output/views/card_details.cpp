#include "output/views/card_details.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/statements.hpp"

namespace gpusonde::views {
namespace {

std::string names_of(const Device& card) {
  std::vector<std::string> parts{card.id()};
  for (const auto& [label, value] : {std::pair("PCI ", card.address),
                                     {"serial ", card.serial},
                                     {"driver ", card.driver},
                                     {"VBIOS ", card.firmware}}) {
    if (!value.empty()) parts.push_back(label + value);
  }
  return joined(parts, ", ");
}

std::string readings_of(const Device& card) {
  std::string text = fmt::format("Load {}, memory {} GiB, {}", percent_text(card.utilization),
                                 memory_text(card), temperature_text(card.temperature));
  if (card.power) text += fmt::format(", {:.0f} W", *card.power);
  if (card.power && card.power_limit) text += fmt::format(" of {:.0f} W", *card.power_limit);
  return text;
}

// Every clock, and what slows the card.
std::string clocks_of(const Device& card) {
  std::vector<std::string> parts;
  for (const DeviceCell& cell : cells_of(card)) {
    const Output& output = cell.output;
    if (output.unit == "MHz" && has_value(cell.value))
      parts.push_back(output.label + " " + format_cell(cell.value, output.unit));
    if (cell.is_active_slowdown()) parts.push_back(output.label);
  }
  return parts.empty() ? "No clock was read." : joined(parts, ". ") + ".";
}

std::string processes_of(const Device& card) {
  if (card.holders.empty()) return "No process was seen on it.\n";
  Grid grid("lllrr");
  grid.add({"USER", "PROGRAM", "JOB", "MEM GiB", "AGE"});
  for (const Holder& one : card.holders) {
    grid.add({one.user, clipped(one.program, 30), clipped(one.job, 30),
              fmt::format("{:.1f}", one.memory_mib / 1024), age_text(one.age_seconds)});
  }
  return (card.presence == Presence::kListed ? "" : "When it was last seen:\n") + grid.text();
}

// Also what is wrong with its host, but not with its neighbours.
std::string alerts_of(const Device& card, const Style& style) {
  const auto concerns_it = [&](const Subject& subject) {
    const std::string& device = subject.device();
    return device.empty() || device == card.id() || device == card.subject.parent;
  };
  std::vector<Statement> statements;
  for (const Alert& alert : card.result->alerts) {
    if (alert.is_folded() && concerns_it(alert.subject))
      statements.push_back(statement_about(alert));
  }
  for (Statement& one : statements_of(*card.result)) {
    if (!one.is_moot && (!one.subject || concerns_it(*one.subject)))
      statements.push_back(std::move(one));
  }
  sort_by_gravity(statements);
  std::string text;
  for (const Statement& one : statements) {
    text += wrapped(style.paint(one.level, one.tag) +
                        with_short_uuids(one.line().substr(one.tag.size())),
                    style.width, 2) +
            "\n";
  }
  return text.empty() ? "No alerts.\n" : text;
}

}  // namespace

std::vector<std::string> card_details(const Device& card, const Style& style) {
  std::string text = style.bold(card.result->host + ", GPU " + index_text(card)) + ": " +
                     card.model + ", " + style.paint(card, card.state_word()) + "\n";
  for (const std::string& line : {names_of(card), readings_of(card), clocks_of(card)})
    text += wrapped(line, style.width, 2) + "\n";
  text += "\n" + alerts_of(card, style) + "\n" + processes_of(card);
  const std::vector<std::string_view> lines = lines_of(text);
  return {lines.begin(), lines.end()};
}

}  // namespace gpusonde::views
