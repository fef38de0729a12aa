#include "views/csv.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace gpusonde::views {

// A spreadsheet runs a cell that begins like a formula, even inside quotes.
std::string csv_text(const std::string& text) {
  std::string cell =
      std::string_view("=+-@").find(trimmed(text).substr(0, 1)) != std::string_view::npos &&
              !trimmed(text).empty()
          ? "'" + text
          : text;
  // Where the separator is a semicolon, a new cell would begin after one.
  std::replace(cell.begin(), cell.end(), ';', ',');
  if (cell.find_first_of(",\"") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

}  // namespace gpusonde::views
