#include "output/formats/grid.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr size_t kGap = 2;

// Keeps the first label of a name with dots, and else its end.
std::string clipped_in_front(std::string_view text, size_t width) {
  if (width == 0 || display_width(text) <= width || text.find('.') < width)
    return clipped(text, width);
  text = text.substr(0, text.find('.'));
  while (display_width(text) >= width) text.remove_prefix(first_glyph(text).bytes);
  return "~" + std::string(text);
}

}  // namespace

size_t display_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    width += glyph.cells;
    text.remove_prefix(glyph.bytes);
  }
  return width;
}

std::string clipped(std::string_view text, size_t width) {
  if (display_width(text) <= width) return std::string(text);
  if (width == 0) return {};
  size_t end = 0;
  for (size_t used = 0;;) {
    const Glyph glyph = first_glyph(text.substr(end));
    used += glyph.cells;
    if (used >= width) break;
    end += glyph.bytes;
  }
  return std::string(text.substr(0, end)) + "~";
}

std::string wrapped(std::string_view text, size_t width, size_t indent) {
  std::string lines;
  size_t used = 0;
  for (const std::string& word : split(text, " ")) {
    const size_t cells = display_width(word);
    if (used > indent && used + 1 + cells > width) {
      lines += "\n" + std::string(indent, ' ');
      used = indent;
    } else if (!lines.empty()) {
      lines += ' ';
      ++used;
    }
    lines += word;
    used += cells;
  }
  return lines;
}

std::vector<size_t> Grid::column_widths() const {
  std::vector<size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], display_width(row[i]));
  }
  return widths;
}

void Grid::drop_empty_last_column() {
  const auto is_filled = [](const auto& row) { return !row.back().empty(); };
  if (std::any_of(rows_.begin() + 1, rows_.end(), is_filled)) return;
  for (std::vector<std::string>& row : rows_) row.pop_back();
}

void Grid::fit(size_t width, std::vector<size_t> columns) {
  constexpr size_t kNarrowest = 5;
  std::vector<size_t> widths = column_widths();
  std::erase_if(columns, [&](size_t column) { return column >= widths.size(); });
  for (const size_t column : columns) widths.at(column) = std::min(widths.at(column), width);
  size_t total = kGap * (widths.size() - 1);
  for (const size_t one : widths) total += one;
  for (; total > width; --total) {
    const size_t widest = *std::max_element(
        columns.begin(), columns.end(), [&](size_t a, size_t b) { return widths[a] < widths[b]; });
    if (widths[widest] <= kNarrowest) break;
    --widths[widest];
  }
  for (auto& row : rows_) {
    for (const size_t column : columns) {
      // Names of hosts differ at their ends.
      row.at(column) =
          column == 0 ? clipped_in_front(row[0], widths[0]) : clipped(row[column], widths[column]);
    }
  }
}

std::vector<std::string> Grid::lines() const {
  const std::vector<size_t> widths = column_widths();
  std::vector<std::string> lines;
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      const bool is_right = i < alignment_.size() && alignment_[i] == 'r';
      line += (is_right ? padding + row[i] : row[i] + padding) + std::string(kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    lines.push_back(std::move(line));
  }
  return lines;
}

std::string Grid::text(std::string_view indent) const {
  std::string all;
  for (const std::string& line : lines()) all.append(indent).append(line) += '\n';
  return all;
}

}  // namespace gpusonde
