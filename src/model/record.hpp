// The records of one collector in one run. A server holds those of every host, so they are packed:
// at most eight bytes a cell, and one string for all their text.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/cell.hpp"
#include "model/manifest.hpp"
#include "model/subject.hpp"

namespace gpusonde {

class RecordTable {
 public:
  // The names of a record come before its columns.
  enum Name : size_t { kId, kLabel, kKey, kNameCount };

  // Without rates, those columns are absent and take no room.
  RecordTable(const Manifest& manifest, bool has_rates);

  // Text may be any bytes, and is made printable. `outputs` has one cell for each output. Returns
  // the row.
  size_t add(std::string_view id, std::string_view label, std::string_view key,
             std::span<const CellView> outputs);
  void set_rate(size_t row, size_t rate, double value);
  // No row can be added afterwards.
  void compact();
  // With the rates, if it has them.
  size_t column_count() const { return width_ - kNameCount; }

  const Manifest& manifest() const { return manifest_; }

  CellView at(size_t row, size_t place) const {
    if (place >= width_) return Absent();
    const uint64_t bits = columns_.empty() ? cells_[row * width_ + place] : folded(row, place);
    if (bits < kAbsent) return std::bit_cast<double>(bits);
    if (bits < kText) return bits == kAbsent ? CellView(Absent()) : CellView(Unreadable());
    return text_of(bits);
  }

 private:
  // No reading is a NaN, so the bit patterns of the negative NaNs are free for the other cells.
  static constexpr uint64_t kAbsent = uint64_t{0xFFF1} << 48U;
  static constexpr uint64_t kUnreadable = uint64_t{0xFFF2} << 48U;
  static constexpr uint64_t kText = uint64_t{0xFFF3} << 48U;  // With a length and an offset.

  enum class Shape : uint32_t {
    kWhole,
    kEven,      // The same in every row, so it has one cell.
    kNearText,  // Two rows in a cell, each with 16 bits of length and 16 of offset.
  };
  struct Column {
    uint32_t start;
    Shape shape;
  };

  uint64_t folded(size_t row, size_t place) const {
    const auto [start, shape] = columns_[place];
    if (shape != Shape::kNearText) return cells_[start + (shape == Shape::kWhole ? row : 0)];
    const uint64_t half = cells_[start + row / 2] >> (row % 2 * 32);
    return kText | (half & 0xFFFF0000U) << 16U | (half & UINT16_MAX);
  }
  Shape shape_of(size_t place) const;
  void fold_columns();
  std::string_view text_of(uint64_t bits) const {
    return {text_.data() + (bits & UINT32_MAX), (bits >> 32U) & UINT16_MAX};
  }
  void add_text(std::string_view bytes, size_t limit);

  const Manifest& manifest_;
  size_t width_;
  std::vector<uint64_t> cells_;
  std::vector<Column> columns_;  // Empty while the cells lie row by row.
  std::string text_;
};

// One row of a table.
class Record {
 public:
  Record(const RecordTable& table, size_t row) : table_(&table), row_(row) {}

  // A zero byte follows it, for plugins.
  std::string_view id() const { return text_in(table_->at(row_, RecordTable::kId)); }
  // Its name for people ("GPU 3"), and a short lasting one ("5e4c0d3a").
  std::string_view label() const { return text_in(table_->at(row_, RecordTable::kLabel)); }
  std::string_view key() const { return text_in(table_->at(row_, RecordTable::kKey)); }
  // "GPU 3 (GPU-5e4c0d3a-...)"
  std::string full_name() const;

  std::string_view parent() const { return text_in(cell(Role::kParent)); }
  SubjectKind kind() const;
  Subject subject() const { return {kind(), std::string(id()), std::string(parent())}; }

  // By its position among the manifest's columns.
  CellView column(size_t index) const { return table_->at(row_, RecordTable::kNameCount + index); }
  // These are absent if the manifest has no such output.
  CellView cell(std::string_view output) const { return column_if(manifest().index_of(output)); }
  CellView cell(Role role) const { return column_if(manifest().index_of(role)); }

  size_t row() const { return row_; }
  const Manifest& manifest() const { return table_->manifest(); }

 private:
  CellView column_if(std::optional<size_t> index) const {
    return index ? column(*index) : Absent();
  }

  const RecordTable* table_;
  size_t row_;
};

}  // namespace gpusonde
