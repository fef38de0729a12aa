// One card's row, as cells. Nothing is judged here.
#pragma once

#include <array>
#include <forward_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "health/fields.hpp"
#include "smi/placeholder.hpp"
#include "smi/table.hpp"

namespace nvidia::health {

class CardHealth {
 public:
  // One for each row.
  static std::vector<CardHealth> all_in(const smi::Table& table);

  // Takes a cell as nvidia-smi printed it. Empty text changes nothing.
  void read(Column column, std::string_view text);
  // From the number of banks that have each amount of spare rows, as kBankCounts orders them.
  void read_spare_rows(const std::array<std::string_view, kBankCounts.size()>& banks);

  std::optional<double> number(Column column) const { return cells_.at(column).number; }
  // Empty if it has none.
  const std::string& word(Column column) const { return cells_.at(column).words->word; }
  bool is_unreadable(Column column) const { return cells_.at(column).words->is_unreadable; }
  bool has_unreadable_cell() const;
  // The text of a cell that is unreadable, or whose word no rule knows. Otherwise empty.
  const std::string& puzzle(Column column) const { return cells_.at(column).words->puzzle; }
  bool tells(Column column) const {
    return (number(column) || !word(column).empty()) && puzzle(column).empty();
  }
  void set(Column column, std::optional<double> value) { cells_.at(column) = {value}; }

  std::string name() const;
  void record(const Step& step) const;

  std::string uuid;
  std::optional<unsigned> index;
  smi::Placeholder alarm = smi::Placeholder::kNone;  // kNeedsReset or kLost, from any cell.
  bool has_corrupt_cell = false;                     // One that the infoROM holds.
  std::optional<double> core_temperature;
  std::optional<double> limit_distance;
  std::optional<double> utilization;
  std::optional<double> ecc_uncorrected;

 private:
  struct Words {
    std::string word;
    bool is_unreadable = false;
    std::string puzzle = {};
  };
  static const Words kNoWords;

  // Most cells are like that of the card above, so they share their words.
  struct Cell {
    std::optional<double> number;
    const Words* words = &kNoWords;
  };

  struct Sources;

  Cell cell_with(Words words) const;
  Cell cell_of(const Field& field, std::string_view text) const;
  void notice_alarm(std::string_view text);
  void derive(const smi::Table& table, const smi::Table::Row& row, const Sources& sources);

  std::array<Cell, kColumnCount> cells_;
  std::shared_ptr<std::forward_list<Words>> words_;  // Of all cards of the table.
};

}  // namespace nvidia::health
