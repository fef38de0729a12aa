// The replies to a query, taken apart. Nothing is judged here.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpus/fields.hpp"
#include "plugin.hpp"
#include "smi/complaint.hpp"
#include "smi/placeholder.hpp"

namespace nvidia::gpus {

// Its text points into the reply.
struct Row {
  std::string_view uuid;
  std::array<gpusonde_cell, kColumnCount> cells{};
  smi::Placeholder alarm = smi::Placeholder::kNone;  // kNeedsReset or kLost, from any cell.
  unsigned read_errors = 0;

  std::optional<unsigned> index() const;
  bool serves(Column column) const;
  std::string label() const;
};

struct Reading {
  std::vector<Row> rows;
  std::vector<smi::Complaint> complaints;
  std::vector<std::string> problems;  // Why a GPU may be absent from the rows.
  std::vector<std::string> notes;
  bool too_many_gpus = false;

  // Adds the reply to a query for `fields`.
  void add(const Reply& reply, std::string_view fields);

  const smi::Complaint* find(smi::Complaint::Kind kind) const;
  bool has_row(std::string_view uuid) const;
};

}  // namespace nvidia::gpus
