// Colour and small figures for a terminal.
#pragma once

#include <optional>
#include <string>

#include "model/devices.hpp"

namespace gpusonde::views {

struct Style {
  bool has_colour = false;
  size_t width = 80;

  std::string paint(Level level, const std::string& text) const;
  std::string paint(const Device& card, const std::string& text) const;
  std::string bold(const std::string& text) const;
};

// Each gives "-" for what is absent.
std::string percent_text(std::optional<double> percent);
std::string temperature_text(std::optional<double> degrees);
std::string age_text(std::optional<double> seconds);
// "1.2" for a partition of card 1.
std::string index_text(const Device& card);
// "20.1/24", in GiB.
std::string memory_text(const Device& card);
// Marked, if they are only the last that were known. For an unknown card without any, the reason.
std::string users_text(const Device& card);
// "ada until 20:00, bob from Dec 26 09:00"
std::string bookings_text(const Device& card);

}  // namespace gpusonde::views
