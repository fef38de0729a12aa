// For C++ collectors: taking a target's text apart without copying it.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace gpusonde::plugin {

inline std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Removes the text up to the first separator, and returns it trimmed.
inline std::string_view take_until(std::string_view& text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return trimmed(taken);
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <typename Number>
std::optional<Number> parse(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

inline std::optional<double> finite_number(std::string_view text) {
  if (text.empty()) return std::nullopt;
  // Most readings are small whole numbers, which are far quicker to read.
  if (const auto whole = parse<unsigned>(text)) return *whole;
  const auto value = parse<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

// The shortest text that reads back as the same number, without an exponent if it fits.
inline std::string number_text(double value) {
  std::array<char, 32> digits{};
  if (value > 0 && value < 1e15 && value == std::trunc(value))
    return std::to_string(static_cast<long long>(value));
  auto written = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed);
  if (written.ec != std::errc()) written = std::to_chars(digits.begin(), digits.end(), value);
  return {digits.begin(), written.ptr};
}

// Removes the first word, however it is padded, and returns it.
inline std::string_view take_word(std::string_view& text) {
  text = trimmed(text);
  const auto* end =
      std::find_if(text.begin(), text.end(), [](char c) { return c == ' ' || c == '\t'; });
  const std::string_view word(text.begin(), end);
  text.remove_prefix(word.size());
  return word;
}

// What follows the first `mark`, or nothing.
inline std::string_view after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + mark.size());
}

// "not-active" for "Not Active", as the cell of a state.
inline std::string state_word(std::string_view text) {
  std::string word(text.substr(0, 60));
  for (char& c : word) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if (c == ' ' || c == '_') c = '-';
  }
  return word;
}

// As much of a target's words as a message should repeat.
inline std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 300;
  text = trimmed(text);
  return text.size() <= kLongest ? std::string(text)
                                 : std::string(text.substr(0, kLongest)) + "...";
}

}  // namespace gpusonde::plugin
