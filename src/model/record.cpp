#include "model/record.hpp"

#include <stdexcept>

#include "base/limits.hpp"
#include "model/reading.hpp"

namespace gpusonde {

static_assert(limits::kCellBytes <= UINT16_MAX);

RecordTable::RecordTable(const Manifest& manifest, bool has_rates)
    : manifest_(manifest),
      width_(kNameCount + (has_rates ? manifest.column_count() : manifest.outputs.size())) {
  constexpr size_t kUsualRows = 8;
  cells_.reserve(kUsualRows * width_);
  text_.reserve(kUsualRows * 64);
}

void RecordTable::add_text(std::string_view bytes, size_t limit) {
  // Most text repeats that of the row above.
  if (cells_.size() >= width_) {
    const uint64_t above = cells_[cells_.size() - width_];
    if (above >= kText && is_same_name(text_of(above), bytes)) return cells_.push_back(above);
  }
  const size_t offset = text_.size();
  if (offset > UINT32_MAX) throw std::length_error("the records have too much text");
  append_printable(text_, bytes, limit);
  cells_.push_back(kText | (text_.size() - offset) << 32U | offset);
}

size_t RecordTable::add(std::string_view id, std::string_view label, std::string_view key,
                        std::span<const CellView> outputs) {
  const size_t row = cells_.size() / width_;
  add_text(id, limits::kNameBytes);
  text_ += '\0';
  for (const std::string_view name : {label, key})
    name.empty() ? cells_.push_back(cells_[row * width_]) : add_text(name, limits::kNameBytes);
  for (const CellView& cell : outputs) {
    if (const auto number = number_in(cell)) {
      cells_.push_back(is_reading(*number) ? std::bit_cast<uint64_t>(*number) : kUnreadable);
    } else if (has_value(cell)) {
      add_text(text_in(cell), limits::kCellBytes);
    } else {
      cells_.push_back(is_unreadable(cell) ? kUnreadable : kAbsent);
    }
  }
  cells_.resize((row + 1) * width_, kAbsent);
  return row;
}

void RecordTable::set_rate(size_t row, size_t rate, double value) {
  const size_t place = kNameCount + manifest_.outputs.size() + rate;
  if (place >= width_ || !is_reading(value)) return;
  cells_.at(columns_.empty() ? row * width_ + place : columns_[place].start + row) =
      std::bit_cast<uint64_t>(value);
}

RecordTable::Shape RecordTable::shape_of(size_t place) const {
  if (place >= kNameCount + manifest_.outputs.size()) return Shape::kWhole;  // Rates are set later.
  bool is_even = true;
  bool is_near_text = text_.size() <= UINT16_MAX;
  for (size_t at = place; at < cells_.size() && (is_even || is_near_text); at += width_) {
    is_even = is_even && cells_[at] == cells_[place];
    is_near_text = is_near_text && cells_[at] >= kText;
  }
  if (is_even) return Shape::kEven;
  return is_near_text ? Shape::kNearText : Shape::kWhole;
}

void RecordTable::fold_columns() {
  const size_t rows = cells_.size() / width_;
  std::vector<Column> columns(width_);
  size_t count = 0;
  for (size_t place = 0; place < width_; ++place) {
    const Shape shape = shape_of(place);
    columns[place] = {static_cast<uint32_t>(count), shape};
    const size_t uneven = shape == Shape::kWhole ? rows : (rows + 1) / 2;
    count += shape == Shape::kEven ? 1 : uneven;
  }
  std::vector<uint64_t> cells(count);
  for (size_t place = 0; place < width_; ++place) {
    const auto [start, shape] = columns[place];
    for (size_t row = 0; row < (shape == Shape::kEven ? 1 : rows); ++row) {
      const uint64_t bits = cells_[row * width_ + place];
      if (shape == Shape::kNearText) {
        const uint64_t half = (bits >> 16U & 0xFFFF0000U) | (bits & UINT16_MAX);
        cells[start + row / 2] |= half << (row % 2 * 32);
      } else {
        cells[start + row] = bits;
      }
    }
  }
  cells_ = std::move(cells);
  columns_ = std::move(columns);
}

void RecordTable::compact() {
  constexpr size_t kFewCells = 256;
  constexpr size_t kSpareBytes = 256;
  if (cells_.size() > kFewCells && columns_.empty()) fold_columns();
  if ((cells_.capacity() - cells_.size()) * sizeof(uint64_t) > kSpareBytes) cells_.shrink_to_fit();
  if (text_.capacity() - text_.size() > kSpareBytes) text_.shrink_to_fit();
}

std::string Record::full_name() const {
  return label() == id() ? std::string(id())
                         : std::string(label()) + " (" + std::string(id()) + ")";
}

SubjectKind Record::kind() const {
  if (id() == kHostInstance) return SubjectKind::kHost;
  const SubjectKind declared = manifest().subject;
  return is_device(declared) && !parent().empty() ? SubjectKind::kPartition : declared;
}

}  // namespace gpusonde
