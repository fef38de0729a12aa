#include "output/metrics/exposition.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

namespace gpusonde::metrics {
namespace {

void add_escaped(std::string& text, std::string_view words, bool escapes_quotes) {
  size_t start = 0;
  for (size_t at = 0; at < words.size(); ++at) {
    const char c = words[at];
    if (c != '\\' && c != '\n' && (c != '"' || !escapes_quotes)) continue;
    text.append(words, start, at - start) += {'\\', c == '\n' ? 'n' : c};
    start = at + 1;
  }
  text.append(words, start);
}

}  // namespace

void Lines::open() {
  if (!std::exchange(has_head_, true)) {
    add_escaped(text_ += "# HELP " + family_.name + " ", family_.help, false);
    text_ += "\n# TYPE " + family_.name + (family_.is_counter ? " counter\n" : " gauge\n");
  }
  (text_ += family_.name) += '{';
}

void Lines::label(const Label& label) {
  if (label.second.empty()) return;
  if (text_.back() != '{') text_ += ',';
  (text_ += label.first) += "=\"";
  add_escaped(text_, label.second, true);
  text_ += '"';
}

void Lines::close(double value) {
  if (text_.back() == '{') {
    text_.back() = ' ';
  } else {
    text_ += "} ";
  }
  if (std::isnan(value)) {
    text_ += "NaN\n";
    return;
  }
  std::array<char, 32> digits{};
  const bool is_whole = std::abs(value) < 1e18 && value == std::trunc(value);
  // Fourteen digits drop the noise that a change of unit adds.
  const char* end =
      is_whole
          ? std::to_chars(digits.begin(), digits.end(), static_cast<int64_t>(value)).ptr
          : std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, 14).ptr;
  text_.append(digits.data(), static_cast<size_t>(end - digits.data())) += '\n';
}

}  // namespace gpusonde::metrics
