#include "output/views/style.hpp"

#include <fmt/format.h>

#include "base/clock_time.hpp"
#include "base/text.hpp"

namespace gpusonde::views {
namespace {

std::string with_code(const Style& style, const char* code, const std::string& text) {
  return style.has_colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : text;
}

}  // namespace

std::string Style::paint(Level level, const std::string& text) const {
  switch (level) {
    case Level::kCritical: return with_code(*this, "1;31", text);
    case Level::kWarning: return with_code(*this, "1;33", text);
    case Level::kUnknown: return with_code(*this, "35", text);
    case Level::kOk: break;
  }
  return text;
}

std::string Style::paint(const Device& card, const std::string& text) const {
  switch (card.state) {
    case DeviceState::kFree: return with_code(*this, "32", text);
    case DeviceState::kIdle: return with_code(*this, "36", text);
    case DeviceState::kReserved: return with_code(*this, "34", text);
    case DeviceState::kSick: return paint(card.level, text);
    case DeviceState::kUnknown: return paint(Level::kUnknown, text);
    case DeviceState::kBusy: break;
  }
  return text;
}

std::string Style::bold(const std::string& text) const {
  return with_code(*this, "1", text);
}

std::string percent_text(std::optional<double> percent) {
  return percent ? fmt::format("{:.0f}%", *percent) : "-";
}

std::string temperature_text(std::optional<double> degrees) {
  return degrees ? fmt::format("{:.0f}°C", *degrees) : "-";
}

std::string age_text(std::optional<double> seconds) {
  constexpr double kLongest = 1e12;
  if (!seconds || *seconds < 0 || *seconds > kLongest) return "-";
  const auto minutes = static_cast<int64_t>(*seconds / 60);
  if (minutes < 60) return fmt::format("{}m", minutes);
  if (minutes < 1440) return fmt::format("{}h{:02}m", minutes / 60, minutes % 60);
  return fmt::format("{}d{:02}h", minutes / 1440, minutes % 1440 / 60);
}

std::string index_text(const Device& card) {
  if (!card.index) return "-";
  return (card.card_index ? format_number(*card.card_index) + "." : "") +
         format_number(*card.index);
}

std::string users_text(const Device& card) {
  if (card.holders.empty() && !card.doubt().empty()) return fmt::format("({})", card.doubt());
  const bool is_past = card.presence != Presence::kListed && !card.holders.empty();
  return (is_past ? "was " : "") + card.users();
}

std::string bookings_text(const Device& card) {
  std::vector<std::string> parts;
  parts.reserve(card.bookings.size());
  for (const Booking& one : card.bookings) {
    parts.push_back(one.user + (one.has_begun ? " until " : " from ") +
                    format_short_time(one.has_begun ? one.until : one.from, wall_time()));
  }
  return joined(parts, ", ");
}

std::string memory_text(const Device& card) {
  if (!card.memory_used_mib || !card.memory_total_mib) return "-";
  return fmt::format("{:.1f}/{:.0f}", *card.memory_used_mib / 1024, *card.memory_total_mib / 1024);
}

}  // namespace gpusonde::views
