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

Placeholder placeholder_in(std::string_view cell);

inline bool tells_of_corrupt_inforom(std::string_view cell) {
  return cell.find("Corrupted infoROM") != std::string_view::npos;
}

}  // namespace nvidia::smi
