#pragma once

#include <string_view>

namespace nvidia::smi {

// What nvidia-smi prints in a cell in place of a value.
enum class Placeholder {
  kNone,       // The cell holds a value, or something unknown.
  kNotServed,  // This card, driver or user does not have the field.
  kReadError,  // The read failed, which by itself may be harmless.
  kNeedsReset,
  kLost,
};

Placeholder placeholder_in_words(std::string_view cell);

inline Placeholder placeholder_in(std::string_view cell) {
  if (cell.empty()) return Placeholder::kNotServed;
  // The commonest cells: a number, a state and a model.
  const bool is_common = (cell.front() >= '0' && cell.front() <= '9') || cell == "Not Active" ||
                         cell.starts_with("NVIDIA ");
  return is_common ? Placeholder::kNone : placeholder_in_words(cell);
}

inline bool tells_of_corrupt_inforom(std::string_view cell) {
  return cell.find("Corrupted infoROM") != std::string_view::npos;
}

}  // namespace nvidia::smi
