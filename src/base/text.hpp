#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusonde {

// Untrusted bytes as one line of valid UTF-8, of at most `limit` bytes. Line breaks and tabs become
// spaces; other control characters, direction overrides and invalid bytes become U+FFFD.
std::string printable(std::string_view bytes, size_t limit);
void append_printable(std::string& text, std::string_view bytes, size_t limit);

// The first character or colour code of a text, and the terminal cells that it takes.
struct Glyph {
  size_t bytes;
  size_t cells;
};
Glyph first_glyph(std::string_view text);

// Untrusted or user-typed text for use inside a message.
std::string in_quotes(std::string_view bytes);

// Cuts valid UTF-8 to `limit` bytes, ending in "..." if anything was lost.
std::string shortened(std::string text, size_t limit);

// For names that mostly start alike: the last byte spares most calls of memcmp.
inline bool is_same_name(std::string_view one, std::string_view other) {
  return (one.empty() || other.ends_with(one.back())) && one == other;
}

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// Trimmed and without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

// With every `part` replaced.
std::string replaced(std::string text, std::string_view part, std::string_view by);

// The lines of a file as people save it: without a byte order mark or carriage returns.
std::vector<std::string_view> lines_of(std::string_view text);

// The whole text must be one finite number.
std::optional<double> parse_number(std::string_view text);
std::optional<int64_t> parse_integer(std::string_view text);

// "20G", "8000M", "1.5 TiB". A number of 1000 or more needs no unit.
std::optional<double> parse_mebibytes(std::string_view text);

// Without an exponent or needless zeros, whatever the locale.
std::string format_number(double value);

// "1 GPU", "8 GPUs"
std::string counted(size_t count, std::string_view noun);

// With * for any run of characters and ? for one.
bool matches_wildcard(std::string_view pattern, std::string_view text);

// As OpenSSH has it: one pattern must match, and none of those that begin with "!".
bool matches_patterns(const std::vector<std::string>& patterns, std::string_view text);

// Whether the text is not empty, and has only ASCII letters, digits and that punctuation.
bool is_made_of(std::string_view text, std::string_view punctuation);

// For an error: the first character that is_made_of() refuses, as "'$'", "a space" or "U+00E9".
// Empty if there is none.
std::string wrong_character(std::string_view text, std::string_view punctuation);

// With "_" for each byte that is not an ASCII letter, a digit or of that punctuation.
std::string with_plain_characters(std::string text, std::string_view punctuation);

inline constexpr std::string_view kDirectoryPunctuation = "_./+@-";
// Whether the path is absolute and needs no quoting.
bool is_plain_directory(std::string_view path);

// As Prometheus allows it: "_" for what is not a letter or digit, and "label_" before a bad start.
std::string label_name(std::string_view text);

// " Did you mean 'x'?" for the nearest candidate, or nothing if none is near.
std::string suggestion(std::string_view typed, const std::vector<std::string>& candidates);

// FNV-1a. The same in every release, since stored names depend on it.
uint64_t stable_hash(std::string_view text);

}  // namespace gpusonde
