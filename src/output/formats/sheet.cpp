#include "output/formats/sheet.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "output/formats/json_value.hpp"
#include "output/formats/statements.hpp"

namespace gpusonde {
namespace {

constexpr size_t kPieceBytes = 65536;

// Without the columns that are empty throughout.
std::string table_text(const std::vector<std::string>& names,
                       const std::vector<std::vector<Cell>>& rows) {
  std::vector<std::vector<std::string>> lines(rows.size() + 1);
  std::string alignment;
  for (size_t column = 0; column < names.size(); ++column) {
    const auto served = std::find_if(rows.begin(), rows.end(),
                                     [&](const auto& row) { return has_value(row[column]); });
    if (served == rows.end()) continue;
    alignment += std::holds_alternative<double>((*served)[column]) ? 'r' : 'l';
    lines[0].push_back(names[column]);
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::string text = with_short_uuids(format_cell(rows[row][column]));
      lines[row + 1].push_back(text.empty() ? "-" : text);
    }
  }
  Grid grid(alignment);
  for (std::vector<std::string>& line : lines) grid.add(std::move(line));
  return grid.text();
}

}  // namespace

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

void Sheet::begin(std::vector<std::string> names) {
  names_ = std::move(names);
  if (format_ == Format::kCsv) text_ = joined(names_, ",") + "\n";
  if (format_ == Format::kJson) text_ = "[";
}

void Sheet::add(const std::vector<Cell>& cells) {
  if (++rows_ > most_rows_) {
    throw UserError("There are more than " + std::to_string(most_rows_) +
                    " rows. Ask for a shorter time, a longer step or one host, or export it with "
                    "'gpusonde history --format csv'.");
  }
  if (format_ == Format::kTable) return table_.push_back(cells);
  if (format_ == Format::kJson) {
    Json object = Json::object();
    for (size_t i = 0; i < cells.size(); ++i) add_cell(object, names_.at(i), cells[i]);
    text_ += (rows_ == 1 ? "\n" : ",\n") + json_text(object);
  }
  for (size_t i = 0; i < cells.size() && format_ == Format::kCsv; ++i) {
    const auto* words = std::get_if<std::string>(&cells[i]);
    text_.append(words == nullptr ? format_cell(cells[i]) : csv_text(*words)) +=
        i + 1 < cells.size() ? ',' : '\n';
  }
  if (text_.size() >= kPieceBytes) write_(std::exchange(text_, {}));
}

void Sheet::end() {
  if (format_ == Format::kJson) text_ += "\n]\n";
  if (format_ == Format::kTable)
    text_ = rows_ == 0 ? "There is nothing for that time.\n" : table_text(names_, table_);
  write_(text_);
}

}  // namespace gpusonde
