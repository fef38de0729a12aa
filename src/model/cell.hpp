// One value of one output.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/text.hpp"

namespace gpusonde {

struct Absent {
  bool operator==(const Absent&) const = default;
};
struct Unreadable {
  bool operator==(const Unreadable&) const = default;
};

template <typename Text>
using BasicCell = std::variant<Absent, Unreadable, double, Text>;
using Cell = BasicCell<std::string>;
using CellView = BasicCell<std::string_view>;  // Its text lives as long as its record.

template <typename Text>
bool has_value(const BasicCell<Text>& cell) {
  return std::holds_alternative<double>(cell) || std::holds_alternative<Text>(cell);
}

template <typename Text>
bool is_unreadable(const BasicCell<Text>& cell) {
  return std::holds_alternative<Unreadable>(cell);
}

template <typename Text>
std::optional<double> number_in(const BasicCell<Text>& cell) {
  const auto* number = std::get_if<double>(&cell);
  return number == nullptr ? std::nullopt : std::optional(*number);
}

// Empty for a cell that is not text.
inline std::string_view text_in(const CellView& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  return text == nullptr ? std::string_view() : *text;
}

inline Cell copy_of(const CellView& cell) {
  if (const auto number = number_in(cell)) return *number;
  if (has_value(cell)) return std::string(text_in(cell));
  return is_unreadable(cell) ? Cell(Unreadable()) : Cell();
}

// "85 °C"; empty for a cell without a value.
template <typename Text>
std::string format_cell(const BasicCell<Text>& cell, std::string_view unit = {}) {
  if (const auto* text = std::get_if<Text>(&cell)) return std::string(*text);
  const auto number = number_in(cell);
  if (!number) return {};
  return unit.empty() ? format_number(*number) : format_number(*number) + ' ' + std::string(unit);
}

}  // namespace gpusonde
