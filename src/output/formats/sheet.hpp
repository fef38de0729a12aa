// Rows of any length as a table, CSV or JSON. The last two are written as they come.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.hpp"
#include "output/formats/grid.hpp"

namespace gpusonde {

class Sheet {
 public:
  enum class Format { kTable, kCsv, kJson };

  // Beyond `most_rows`, add() throws UserError.
  Sheet(Format format, size_t most_rows, std::function<void(std::string_view)> write)
      : format_(format), most_rows_(most_rows), write_(std::move(write)) {}

  void begin(std::vector<std::string> names);
  void add(const std::vector<Cell>& cells);
  void end();

  bool is_csv() const { return format_ == Format::kCsv; }
  size_t rows() const { return rows_; }

 private:
  Format format_;
  size_t most_rows_;
  std::function<void(std::string_view)> write_;
  std::vector<std::string> names_;
  size_t rows_ = 0;
  std::string text_;
  std::vector<std::vector<Cell>> table_;
};

// One cell, which a spreadsheet takes as text whatever it holds.
std::string csv_text(const std::string& text);

}  // namespace gpusonde
