#include "base/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

namespace gpusonde {
namespace {

struct Character {
  utf8proc_int32_t code = -1;  // Negative for a byte that begins no valid character.
  size_t length = 1;
};

Character first_character(std::string_view bytes) {
  Character character;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                       static_cast<utf8proc_ssize_t>(bytes.size()), &character.code);
  return length > 0 ? Character{character.code, static_cast<size_t>(length)} : Character();
}

bool is_plain_ascii(std::string_view bytes) {
  // Eight bytes at a time. A byte's top bit is set by the first term if it is below the space, and
  // by the others if it is above the tilde.
  constexpr uint64_t kEach = 0x0101010101010101;
  for (uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    if ((((word - kEach * ' ') | (word + kEach) | word) & kEach * 0x80) != 0) return false;
  }
  return std::all_of(bytes.begin(), bytes.end(), [](char c) { return c >= ' ' && c <= '~'; });
}

bool steers_display(utf8proc_int32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return {};
  return value;
}

}  // namespace

std::string printable(std::string_view bytes, size_t limit) {
  if (bytes.size() <= limit && is_plain_ascii(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty() && text.size() <= limit) {
    const auto [code, length] = first_character(bytes);
    if (bytes.front() == '\n' || bytes.front() == '\r' || bytes.front() == '\t') {
      if (!text.ends_with(' ')) text += ' ';
    } else if (steers_display(code)) {
      text += "\uFFFD";
    } else {
      text += bytes.substr(0, length);
    }
    bytes.remove_prefix(length);
  }
  return shortened(std::move(text), limit);
}

void append_printable(std::string& text, std::string_view bytes, size_t limit) {
  if (bytes.size() <= limit && is_plain_ascii(bytes)) {
    text += bytes;
  } else {
    text += printable(bytes, limit);
  }
}

Glyph first_glyph(std::string_view text) {
  if (text.front() == '\x1b') return {std::min(text.find('m'), text.size() - 1) + 1, 0};
  const auto [code, length] = first_character(text);
  return {length, code < 0x80 ? 1 : static_cast<size_t>(utf8proc_charwidth(code))};
}

std::string in_quotes(std::string_view bytes) {
  return "'" + printable(bytes, 200) + "'";
}

std::string shortened(std::string text, size_t limit) {
  if (text.size() <= limit) return text;
  const std::string_view mark = std::string_view("...").substr(0, limit);
  size_t end = limit - mark.size();
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80) --end;
  text.resize(end);
  return text.append(mark);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto part = trimmed(text.substr(0, end)); !part.empty()) parts.emplace_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string replaced(std::string text, std::string_view part, std::string_view by) {
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + by.size()))
    text.replace(at, part.size(), by);
  return text;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  return lines;
}

std::optional<double> parse_number(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  return parse_whole<int64_t>(text);
}

std::string format_number(double value) {
  std::array<char, 400> digits{};
  const double unsigned_zero = value == 0 ? 0 : value;
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), unsigned_zero, std::chars_format::fixed).ptr};
}

std::string counted(size_t count, std::string_view noun) {
  std::string text = std::to_string(count) + ' ' + std::string(noun);
  if (count != 1) text += noun.ends_with('s') ? "es" : "s";
  return text;
}

bool matches_wildcard(std::string_view pattern, std::string_view text) {
  size_t in_pattern = 0;
  size_t in_text = 0;
  size_t star = std::string_view::npos;
  size_t star_end = 0;
  while (in_text < text.size()) {
    const bool more = in_pattern < pattern.size();
    if (more && pattern[in_pattern] == '*') {
      star = in_pattern++;
      star_end = in_text;
    } else if (more && (pattern[in_pattern] == '?' || pattern[in_pattern] == text[in_text])) {
      ++in_pattern;
      ++in_text;
    } else if (star != std::string_view::npos) {
      in_pattern = star + 1;
      in_text = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

bool matches_patterns(const std::vector<std::string>& patterns, std::string_view text) {
  bool matched = false;
  for (const std::string& pattern : patterns) {
    if (pattern.starts_with('!') && matches_wildcard(pattern.substr(1), text)) return false;
    matched = matched || matches_wildcard(pattern, text);
  }
  return matched;
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::ranges::find(punctuation, c) != punctuation.end();
  });
}

std::string wrong_character(std::string_view text, std::string_view punctuation) {
  while (is_made_of(text.substr(0, 1), punctuation)) text.remove_prefix(1);
  if (text.empty()) return {};
  const utf8proc_int32_t code = first_character(text).code;
  if (code < 0) return fmt::format("the byte 0x{:02X}", static_cast<unsigned char>(text.front()));
  if (code > ' ' && code <= '~') return in_quotes(text.substr(0, 1));
  return code == ' ' ? "a space" : fmt::format("U+{:04X}", code);
}

std::string with_plain_characters(std::string text, std::string_view punctuation) {
  for (char& c : text) {
    if (!is_made_of({&c, 1}, punctuation)) c = '_';
  }
  return text;
}

bool is_plain_directory(std::string_view path) {
  return path.starts_with('/') && is_made_of(path, kDirectoryPunctuation);
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string wanted = lower_case(typed.substr(0, 200));
  const std::string* nearest = nullptr;
  size_t best = std::max<size_t>(3, wanted.size() / 2);
  for (const std::string& candidate : candidates) {
    const bool only_prefix_missing = candidate.ends_with(":" + wanted);
    const size_t distance = only_prefix_missing ? 1 : edit_distance(wanted, lower_case(candidate));
    if (distance < best) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : " Did you mean " + in_quotes(*nearest) + "?";
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return upper;
}

std::optional<double> parse_mebibytes(std::string_view text) {
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number(text.substr(0, end));
  const std::string unit = lower_case(trimmed(text.substr(end)));
  // A small number without a unit was surely not meant as MiB.
  if (!number || unit.empty()) return number >= 1000 ? number : std::nullopt;
  const size_t power = std::string_view("mgt").find(unit[0]);
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || (!rest.empty() && rest != "b" && rest != "ib"))
    return std::nullopt;
  return *number * std::pow(1024, power);
}

std::string label_name(std::string_view text) {
  const std::string name = with_plain_characters(std::string(text), "");
  const bool starts_well = !name.empty() && name[0] != '_' && (name[0] < '0' || name[0] > '9');
  return starts_well ? name : "label_" + name;
}

uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace gpusonde
