#include "inventory/matrix.hpp"

#include <optional>
#include <vector>

#include "plugin.hpp"

namespace nvidia::inventory {
namespace {

// The head is underlined even when it does not go to a terminal.
std::string without_styles(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    const size_t escape = std::min(line.find('\x1b'), line.size());
    plain.append(line.substr(0, escape));
    line.remove_prefix(escape);
    take_until(line, 'm');
  }
  return plain;
}

std::optional<unsigned> gpu_named(std::string_view word) {
  return word.starts_with("GPU") ? parse<unsigned>(word.substr(3)) : std::nullopt;
}

}  // namespace

std::map<unsigned, std::string> read_matrix(std::string_view text) {
  std::vector<unsigned> columns;
  std::map<unsigned, std::string> rows;
  while (!text.empty() && rows.size() < kMostGpus) {
    const std::string plain = without_styles(take_until(text, '\n'));
    std::string_view line = plain;
    auto gpu = gpu_named(take_word(line));
    if (!gpu) continue;
    if (columns.empty()) {
      // The GPUs' columns come first, before those of network cards and affinities.
      for (; gpu && columns.size() < kMostGpus; gpu = gpu_named(take_word(line)))
        columns.push_back(*gpu);
      continue;
    }
    std::string cells;
    for (const unsigned column : columns) {
      const std::string_view cell = take_word(line).substr(0, 8);
      if (column == *gpu || cell.empty()) continue;
      cells += (cells.empty() ? "" : " ") + std::to_string(column) + "=" + std::string(cell);
    }
    rows[*gpu] = std::move(cells);
  }
  return rows;
}

}  // namespace nvidia::inventory
