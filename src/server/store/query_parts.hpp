// What the questions to the history share.
#pragma once

#include <fmt/format.h>

#include "server/store/scope.hpp"

namespace gpusonde::store {

inline std::function<void(const Row&)> into(Sheet& sheet) {
  return [&sheet](const Row& row) {
    std::vector<Cell> cells;
    cells.reserve(static_cast<size_t>(row.size()));
    for (int column = 0; column < row.size(); ++column) cells.push_back(row.cell(column));
    sheet.add(cells);
  };
}

// SQL for a time as answers have it.
inline std::string as_time(const std::string& seconds) {
  return "strftime('%Y-%m-%dT%H:%M:%SZ', " + seconds + ", 'unixepoch')";
}

// SQL for whether a column is the device that a parameter names: whole, or else by a part of its
// id.
inline std::string is_named(const char* column, int parameter) {
  return fmt::format(
      "(?{1} IN ('', {0}) OR length(?{1}) >= 8 AND instr(lower({0}), lower(?{1})) > 0 AND NOT "
      "EXISTS "
      "(SELECT 1 FROM cards AS whole WHERE whole.uuid = ?{1}))",
      column, parameter);
}

}  // namespace gpusonde::store
