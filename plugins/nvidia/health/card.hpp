// One card's row, as cells. Nothing is judged here.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "health/fields.hpp"
#include "smi/placeholder.hpp"
#include "smi/table.hpp"

namespace nvidia::health {

class Card {
 public:
  Card(const smi::Table& table, const smi::Table::Row& row);

  // Fills those of the cells that the table has a field for.
  void read(const smi::Table& table, const smi::Table::Row& row);

  std::optional<double> number(Column column) const { return cells_.at(column).number; }
  // Empty if it has none.
  const std::string& word(Column column) const { return cells_.at(column).word; }
  bool is_unreadable(Column column) const { return cells_.at(column).is_unreadable; }
  bool has_unreadable_cell() const;
  bool tells(Column column) const { return number(column) || !word(column).empty(); }
  void set(Column column, std::optional<double> value) { cells_.at(column) = {value, "", false}; }

  std::string name() const;
  void record(const Step& step) const;

  std::string uuid;
  std::optional<unsigned> index;
  smi::Placeholder alarm = smi::Placeholder::kNone;  // kNeedsReset or kLost, from any cell.
  std::optional<double> core_temperature;
  std::optional<double> limit_distance;
  std::optional<double> utilization;
  std::optional<double> ecc_uncorrected;

 private:
  struct Cell {
    std::optional<double> number;
    std::string word;
    bool is_unreadable = false;
  };

  static Cell cell_of(const Field& field, std::string_view text);

  std::array<Cell, kColumnCount> cells_;
};

// All that `health` asks for, if the help lists it.
std::span<const std::string_view> wanted_fields();

}  // namespace nvidia::health
