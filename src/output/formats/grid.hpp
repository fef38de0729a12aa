// Text in aligned columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpusonde {

// The terminal cells that printable UTF-8 takes. Colour codes of our own take none.
size_t display_width(std::string_view text);

// Cuts text to at most `width` cells.
std::string clipped(std::string_view text, size_t width);

// Breaks at spaces. Lines after the first are indented.
std::string wrapped(std::string_view text, size_t width, size_t indent);

class Grid {
 public:
  // One letter for each column, 'l' or 'r', to align it. Further columns are aligned left.
  explicit Grid(std::string alignment = {}) : alignment_(std::move(alignment)) {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  // Drops the last column, if only its head has anything in it.
  void drop_empty_last_column();
  // Cuts the widest of the given columns until the rows fit, or those are down to a few letters.
  void fit(size_t width, std::vector<size_t> columns);
  std::vector<std::string> lines() const;
  std::string text(std::string_view indent = {}) const;

 private:
  std::vector<size_t> column_widths() const;

  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace gpusonde
