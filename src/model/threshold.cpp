#include "model/threshold.hpp"

#include "base/text.hpp"
#include "model/cell.hpp"

namespace gpusonde {

bool Threshold::covers(const Threshold& other) const {
  if (is_inverted != other.is_inverted)
    return !is_inverted && (other.high < low || other.low > high);
  return is_inverted ? low <= other.low && high >= other.high
                     : low >= other.low && high <= other.high;
}

std::string Threshold::words_for(double value, std::string_view unit) const {
  if (is_inverted) return "within the range " + range();
  return value > high ? "above " + format_cell(Cell(high), unit)
                      : "below " + format_cell(Cell(low), unit);
}

std::string Threshold::range(double factor) const {
  std::string end = high == kNoEnd ? "" : format_number(high * factor);
  if (!is_inverted && low == -kNoEnd && high >= 0 && !end.empty()) return end;
  return (is_inverted ? "@" : "") + (low == -kNoEnd ? "~" : format_number(low * factor)) + ":" +
         end;
}

std::optional<Threshold> parse_threshold(std::string_view text, bool is_lower_end) {
  if (const auto number = parse_number(text))
    return is_lower_end ? Threshold::below(*number) : Threshold::above(*number);
  const bool is_inverted = text.starts_with('@');
  if (is_inverted) text.remove_prefix(1);
  const size_t colon = text.find(':');
  const std::string_view start = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const std::string_view end = colon == std::string_view::npos ? text : text.substr(colon + 1);
  // A range with neither end is most often two macros that were not set.
  if (end.empty() && (start.empty() || start == "~")) return std::nullopt;
  const auto low = start == "~" ? -Threshold::kNoEnd : parse_number(start.empty() ? "0" : start);
  const auto high = end.empty() ? Threshold::kNoEnd : parse_number(end);
  if (!low || !high || *low > *high) return std::nullopt;
  return Threshold{*low, *high, is_inverted};
}

}  // namespace gpusonde
