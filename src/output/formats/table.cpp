#include "output/formats/table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "output/formats/grid.hpp"
#include "output/formats/statements.hpp"

namespace gpusonde {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kWidestCell = 32;

std::string cell_text(const CellView& cell, const Output& output) {
  if (std::holds_alternative<Unreadable>(cell)) return "error";
  return has_value(cell) ? clipped(format_cell(cell, output.unit), kWidestCell) : "-";
}

std::string records_of(const Collection& collection) {
  std::vector<size_t> shown;
  std::vector<std::string> head{"", "id"};
  std::string alignment = "ll";
  for (size_t i = 0; i < collection.manifest->column_count(); ++i) {
    const Output& output = collection.manifest->column(i);
    const auto serves = [&](const Record& record) { return record.column(i) != CellView(); };
    if (!is_shown(output) ||
        std::none_of(collection.records.begin(), collection.records.end(), serves))
      continue;
    shown.push_back(i);
    head.push_back(output.brief.empty() ? output.name : output.brief);
    alignment += output.kind <= OutputKind::kCounter ? 'r' : 'l';
  }
  if (shown.empty()) return {};
  Grid grid(alignment);
  grid.add(head);
  for (const Record& record : collection.records) {
    std::vector<std::string> row{std::string(record.label()), std::string(record.key())};
    for (const size_t i : shown)
      row.push_back(cell_text(record.column(i), collection.manifest->column(i)));
    grid.add(std::move(row));
  }
  return "\n" + grid.text();
}

}  // namespace

std::string format_table(const Result& result) {
  const std::vector<Statement> statements = statements_of(result);
  std::string text = fmt::format("{}: {} - {}\n", result.host, upper_case_name(result.status),
                                 summary_of(result, statements));
  for (const Collection& collection : result.collections) {
    text += records_of(collection);
  }
  if (!statements.empty()) text += '\n';
  for (const Statement& statement : statements) text += wrapped(statement.line(), kWidth, 2) + '\n';
  return text;
}

}  // namespace gpusonde
