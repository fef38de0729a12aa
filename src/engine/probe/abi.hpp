// The structs of a plugin, which may have been built with older or newer headers.
#pragma once

#include <gpusonde/collector.h>

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "model/cell.hpp"

namespace gpusonde::abi {

inline size_t size_at(const void* item) {
  size_t size = 0;
  std::memcpy(&size, item, sizeof size);
  return size;
}

// Fields that the plugin's struct lacks are zero.
template <typename Struct>
Struct copy_of(const void* item) {
  Struct copy{};
  if (size_at(item) >= sizeof copy) {
    std::memcpy(&copy, item, sizeof copy);
  } else {
    std::memcpy(&copy, item, size_at(item));
  }
  return copy;
}

// The items of an array are as far apart as the first one's size.
template <typename Struct>
Struct item_of(const Struct* first, size_t position) {
  const auto* bytes = static_cast<const std::byte*>(static_cast<const void*>(first));
  return copy_of<Struct>(bytes + position * size_at(first));
}

template <typename Struct>
std::vector<Struct> copies_of(const Struct* first, size_t count) {
  std::vector<Struct> copies;
  for (size_t i = 0; first != nullptr && i < count; ++i) copies.push_back(item_of(first, i));
  return copies;
}

inline std::string_view view(const char* text) {
  return text == nullptr ? "" : text;
}

// A C enum may hold values that a newer plugin knows and C++ does not allow.
template <typename Enum>
unsigned number_of(const Enum& value) {
  static_assert(sizeof(Enum) == sizeof(unsigned));
  unsigned number = 0;
  std::memcpy(&number, &value, sizeof number);
  return number;
}

inline gpusonde_cell export_cell(const CellView& cell) {
  gpusonde_cell plain{sizeof(gpusonde_cell), GPUSONDE_CELL_ABSENT, 0, {}};
  if (const auto* number = std::get_if<double>(&cell)) {
    plain.kind = GPUSONDE_CELL_NUMBER;
    plain.number = *number;
  } else if (const auto* text = std::get_if<std::string_view>(&cell)) {
    plain.kind = GPUSONDE_CELL_TEXT;
    plain.text = {text->data(), text->size()};
  } else if (std::holds_alternative<Unreadable>(cell)) {
    plain.kind = GPUSONDE_CELL_UNREADABLE;
  }
  return plain;
}

}  // namespace gpusonde::abi
