// Reading the structs of a plugin that may have been built with older or newer headers.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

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

}  // namespace gpusonde::abi
