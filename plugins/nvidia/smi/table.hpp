// The replies to a query, as rows of text. Nothing is judged here.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugin.hpp"
#include "smi/complaint.hpp"

namespace nvidia::smi {

// Its text points into the replies.
class Table {
 public:
  using Column = std::optional<size_t>;  // Empty for a field that was not asked for.

  struct Row {
    std::string_view uuid;
    std::optional<unsigned> index;
    size_t first_cell = 0;
  };

  Table() = default;  // Of no query.
  explicit Table(std::string fields);
  void add(const Reply& reply);
  // Joins it to one about the same card.
  void add(Complaint complaint);

  const std::string& fields() const { return fields_; }
  // A field is a name, or "NEW|OLD" for one that drivers have renamed.
  Column column_of(std::string_view field) const;
  bool has(std::string_view field) const { return column_of(field).has_value(); }
  // Empty, as an unserved cell is, if the field was not asked for.
  std::string_view cell(const Row& row, Column column) const {
    return column ? cells_[row.first_cell + *column] : std::string_view();
  }
  std::string_view cell(const Row& row, std::string_view field) const {
    return cell(row, column_of(field));
  }
  std::span<const std::string_view> cells(const Row& row) const {
    return std::span(cells_).subspan(row.first_cell, width_);
  }
  const Row* find(std::string_view uuid) const;
  const Complaint* find(Complaint::Kind kind) const;

  // For a table without rows: all that nvidia-smi said, what explains it, and the end of the run.
  std::string words() const;
  const Complaint* cause() const;
  void fail(const Step& step) const;

  std::vector<Row> rows;
  std::vector<Complaint> complaints;
  std::vector<std::string> problems;  // Why a card may be absent from the rows.
  std::vector<std::string> notes;
  std::optional<Reply> unanswered;
  bool follows_hung_query = false;  // In this run, so it has had only what time that one left.
  bool has_too_many_gpus = false;
  bool has_nameless_row = false;

 private:
  void add_stream(std::string_view text, bool is_stdout, bool was_killed);
  bool split(std::string_view line);
  bool add_row(std::string_view line);
  void explain_exit_code(const Reply& reply);

  std::string fields_;
  std::vector<std::pair<size_t, size_t>> names_;  // Where each is in `fields_`, and how long.
  size_t width_ = 0;
  Column index_column_;
  Column uuid_column_;
  Column name_column_;
  std::vector<std::string_view> cells_;
  unsigned next_index_ = 0;
};

}  // namespace nvidia::smi
