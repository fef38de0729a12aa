#include "gpus/reading.hpp"

#include <algorithm>
#include <cmath>

#include "smi/templates.hpp"

namespace nvidia::gpus {
namespace {

using smi::Placeholder;
using Columns = std::array<smi::Table::Column, kColumnCount>;

constexpr size_t kLongestModel = 200;

// Member by member, since building and copying a whole cell for each reading is slow.
void set_value(gpusonde_cell& cell, Column column, std::string_view text) {
  const auto set_text = [&](std::string_view words) {
    cell.kind = GPUSONDE_CELL_TEXT;
    cell.text = {words.data(), words.size()};
  };
  if (column == kModel) return set_text(text.substr(0, kLongestModel));
  if (column == kSlowdown) {
    if (text == "Active") set_text("active");
    if (text == "Not Active") set_text("not-active");
    return;
  }
  const Field& field = kFields.at(column);
  const double value = finite_number(text).value_or(-HUGE_VAL);
  if (value < field.least || value > field.most) return;
  cell.kind = GPUSONDE_CELL_NUMBER;
  cell.number = value;
}

// Rare, so it is kept out of fill_cells().
[[gnu::noinline]] void note_unreadable(const Step& step, Row& row, Column column,
                                       std::string_view text) {
  const Placeholder placeholder = smi::placeholder_in(text);
  if (placeholder > Placeholder::kReadError) {
    row.alarm = std::max(row.alarm, placeholder);
    return;
  }
  if (placeholder == Placeholder::kReadError) ++row.read_errors;
  row.has_corrupt_cell = row.has_corrupt_cell || smi::tells_of_corrupt_inforom(text);
  step.remark(GPUSONDE_REMARK_NOTE, row.label() + ": " + kFields.at(column).output.name +
                                        " reads " + excerpt(text.substr(0, 60)));
}

void fill_cell(const Step& step, Row& row, Column column, std::string_view text) {
  const Placeholder placeholder = smi::placeholder_in(text);
  if (placeholder == Placeholder::kNotServed) return;
  gpusonde_cell& cell = row.cells.at(column);
  cell.kind = GPUSONDE_CELL_UNREADABLE;
  if (placeholder == Placeholder::kNone) set_value(cell, column, text);
  if (cell.kind == GPUSONDE_CELL_UNREADABLE) note_unreadable(step, row, column, text);
}

// Flattened, since most of its time would go on passing views and optionals through memory.
[[gnu::flatten]] void fill_cells(const Step& step, Row& row,
                                 std::span<const std::string_view> texts, const Columns& columns) {
#pragma GCC unroll kColumnCount
  for (size_t column = 0; column < kColumnCount; ++column) {
    if (const smi::Table::Column& place = columns[column])
      fill_cell(step, row, static_cast<Column>(column), texts[*place]);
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

bool has_unified_memory(const Row& row) {
  const std::string_view model(row.cells[kModel].text.data, row.cells[kModel].text.length);
  return row.cells[kMemoryTotal].kind == GPUSONDE_CELL_ABSENT &&
         (contains(model, "GB10") || contains(model, "Thor") || contains(model, "(nvgpu)"));
}

}  // namespace

bool add_unified_memory(const Step& step, std::vector<Row>& rows) {
  for (Row& row : rows) {
    if (!has_unified_memory(row)) continue;
    const auto reply = step.ask(smi::kRam.id);
    if (!reply) return false;
    row.cells[kMemorySharing] = text("host");
    const auto mebibytes = [&](std::string_view name) {
      std::string_view rest = after(reply->out, name);
      return std::floor(finite_number(take_word(rest)).value_or(-1) / 1024);
    };
    const double total = mebibytes("MemTotal:");
    const double available = mebibytes("MemAvailable:");
    if (available < 0 || available > total) continue;
    row.cells[kMemoryTotal] = number(total);
    row.cells[kMemoryUsed] = number(total - available);
    derive_memory_percent(row);
  }
  return true;
}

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
  Columns columns;
  for (size_t column = 0; column < kColumnCount; ++column) {
    const Field& field = kFields.at(column);
    columns.at(column) = table.column_of(field.query_name);
    if (!columns.at(column) && !field.query_name.empty()) {
      step.remark(GPUSONDE_REMARK_NOTE, "This driver has no field for " +
                                            std::string(field.output.name) +
                                            ", so that is not watched.");
    }
  }
  static constexpr Row kBlank = [] {
    Row row;
    row.cells.fill(plugin::absent());
    return row;
  }();
  std::vector<Row> rows;
  rows.reserve(table.rows.size());
  for (const smi::Table::Row& texts : table.rows) {
    Row& row = rows.emplace_back(kBlank);
    row.uuid = texts.uuid;
    fill_cells(step, row, table.cells(texts), columns);
    derive_memory_percent(row);
  }
  return rows;
}

}  // namespace nvidia::gpus
