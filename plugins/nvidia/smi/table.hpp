// A query for whichever of some fields the driver has, and its rows.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugin.hpp"
#include "smi/complaint.hpp"

namespace nvidia::smi {

// Its text points into the replies.
struct Table {
  struct Row {
    std::string_view uuid;
    std::optional<unsigned> index;
    std::vector<std::string_view> cells;
  };

  std::map<std::string, size_t, std::less<>> columns;
  std::vector<Row> rows;
  std::vector<Complaint> complaints;
  std::string flaw;  // Why a card may be absent from the rows.
  std::optional<Reply> unanswered;

  // The last field takes the rest of a line, so it may hold commas.
  explicit Table(std::string_view fields);
  void add(const Reply& reply);

  // A field is a name, or "NEW|OLD" for one that drivers have renamed.
  bool has(std::string_view field) const { return column_of(field).has_value(); }
  // Empty, as an unserved cell is, if the field was not asked for.
  std::string_view cell(const Row& row, std::string_view field) const;
  const Row* find(std::string_view uuid) const;
  const Complaint* find(Complaint::Kind kind) const;

  // Ends the run, for a table without rows.
  void fail(const Step& step) const;

 private:
  std::optional<size_t> column_of(std::string_view field) const;
  bool add_row(std::string_view line);
};

// Asks for index, uuid and name, and those of `wanted` that the help lists. `known` keeps that
// list for a day. Empty while replies are awaited.
std::optional<Table> query_listed(const Step& step, std::span<const std::string_view> wanted,
                                  Entry& known);

}  // namespace nvidia::smi
