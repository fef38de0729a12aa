// The rows of a table, as the cells of `gpus`. Nothing is judged here.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpus/fields.hpp"
#include "plugin.hpp"
#include "smi/placeholder.hpp"
#include "smi/table.hpp"

namespace nvidia::gpus {

// Its text points into the reply.
struct Row {
  std::string_view uuid;
  std::array<gpusonde_cell, kColumnCount> cells{};
  smi::Placeholder alarm = smi::Placeholder::kNone;  // kNeedsReset or kLost, from any cell.
  unsigned read_errors = 0;
  bool has_corrupt_cell = false;  // One that the infoROM holds.

  std::optional<unsigned> index() const;
  bool serves(Column column) const;
  std::string label() const;
};

// Notes each cell that cannot be read, and each field that the driver lacks.
std::vector<Row> read_rows(const Step& step, const smi::Table& table);

// Gives the host's RAM for a GPU that has no memory of its own. False while that is awaited.
bool add_unified_memory(const Step& step, std::vector<Row>& rows);

}  // namespace nvidia::gpus
