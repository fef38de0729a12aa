#include "gpus/reading.hpp"

#include <algorithm>
#include <cmath>

namespace nvidia::gpus {
namespace {

using smi::Placeholder;

constexpr size_t kLongestModel = 200;

gpusonde_cell value_of(Column column, std::string_view text) {
  if (column == kModel) return plugin::text(text.substr(0, kLongestModel));
  if (column == kSlowdown) {
    if (text == "Active") return plugin::text("active");
    return text == "Not Active" ? plugin::text("not-active") : plugin::unreadable();
  }
  const Field& field = kFields.at(column);
  const auto value = finite_number(text);
  const bool in_range = value && *value >= field.least && *value <= field.most;
  return in_range ? plugin::number(*value) : plugin::unreadable();
}

void fill_cell(const Step& step, Row& row, Column column, std::string_view text) {
  const Placeholder placeholder = smi::placeholder_in(text);
  if (placeholder == Placeholder::kNotServed) return;
  gpusonde_cell& cell = row.cells.at(column);
  cell = placeholder == Placeholder::kNone ? value_of(column, text) : plugin::unreadable();
  if (placeholder > Placeholder::kReadError) {
    row.alarm = std::max(row.alarm, placeholder);
  } else if (cell.kind == GPUSONDE_CELL_UNREADABLE) {
    if (placeholder == Placeholder::kReadError) ++row.read_errors;
    row.has_corrupt_cell = row.has_corrupt_cell || smi::tells_of_corrupt_inforom(text);
    step.remark(GPUSONDE_REMARK_NOTE, row.label() + ": " + kFields.at(column).output.name +
                                          " reads " + excerpt(text.substr(0, 60)));
  }
}

void derive_memory_percent(Row& row) {
  const gpusonde_cell& used = row.cells[kMemoryUsed];
  const gpusonde_cell& total = row.cells[kMemoryTotal];
  if (used.kind == GPUSONDE_CELL_UNREADABLE || total.kind == GPUSONDE_CELL_UNREADABLE) {
    row.cells[kMemoryUsedPercent] = plugin::unreadable();
  } else if (row.serves(kMemoryUsed) && row.serves(kMemoryTotal) && total.number > 0) {
    row.cells[kMemoryUsedPercent] =
        plugin::number(std::round(used.number / total.number * 10000) / 100);
  }
}

}  // namespace

std::optional<unsigned> Row::index() const {
  if (!serves(kIndex)) return std::nullopt;
  return static_cast<unsigned>(cells[kIndex].number);
}

bool Row::serves(Column column) const {
  return cells.at(column).kind >= GPUSONDE_CELL_NUMBER;
}

std::string Row::label() const {
  const auto number = index();
  return number ? "GPU " + std::to_string(*number) : std::string(uuid);
}

std::vector<Row> read_rows(const Step& step, const smi::Table& table) {
  if (table.rows.empty()) return {};
  std::array<smi::Table::Column, kColumnCount> columns;
  for (size_t column = 0; column < kColumnCount; ++column) {
    const Field& field = kFields.at(column);
    columns.at(column) = table.column_of(field.query_name);
    if (!columns.at(column) && !field.query_name.empty()) {
      step.remark(GPUSONDE_REMARK_NOTE, "This driver has no field for " +
                                            std::string(field.output.name) +
                                            ", so that is not watched.");
    }
  }
  std::vector<Row> rows;
  rows.reserve(table.rows.size());
  for (const smi::Table::Row& texts : table.rows) {
    Row& row = rows.emplace_back();
    row.uuid = texts.uuid;
    row.cells.fill(plugin::absent());
    for (size_t column = 0; column < kColumnCount; ++column)
      fill_cell(step, row, static_cast<Column>(column), table.cell(texts, columns.at(column)));
    derive_memory_percent(row);
  }
  return rows;
}

}  // namespace nvidia::gpus
