// The made-up host of the file $NVML_SCENE. A line is "WHO KEY VALUE", where WHO is a card's index
// or *, and the last line that fits wins.
//   * include FILE    another scene, from the same folder
//   3 temp 88         a value, with \xNN for any byte; "!N" in its place is NVML's error N
//   3 fail CALL N     CALL gives error N: a function without "nvmlDevice", "nvml" and "_v2", or
//                     "all", "handle" or "slotN"
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

using Status = int;  // nvmlReturn_t
using Handle = const void*;
using Text = std::optional<std::string>;

inline constexpr Status kInvalidArgument = 2;
inline constexpr Status kNotSupported = 3;
inline constexpr Status kNotFound = 6;
inline constexpr Status kTooSmall = 7;
inline constexpr int kHost = -1;  // In place of a card's index.

Text value_of(int card, const std::string& key);
uint64_t number_in(const Text& text);
Status error_in(const Text& text);
inline uint64_t number_of(int card, const std::string& key) {
  return number_in(value_of(card, key));
}

// A `part` from 0 up is a MIG device of the card.
Handle handle_of(int card, int part = -1);
int card_of(Handle handle);
int part_of(Handle handle);

// The error that the scene has for this call, if any.
Status failure_of(std::string_view call, int card);

// One call on one card. It keeps the first error, and after that sets nothing more.
class Call {
 public:
  Call(std::string_view name, Handle handle);

  template <typename Number>
  Call& take(Number* to, const Text& text) {
    if (status_ == 0) status_ = error_in(text);
    if (status_ == 0) *to = static_cast<Number>(number_in(text));
    return *this;
  }
  template <typename Number>
  Call& set(Number* to, const std::string& key) {
    return take(to, value_of(card, key));
  }
  template <typename Value>
  Call& give(Value* to, const Value& value) {
    if (status_ == 0) *to = value;
    return *this;
  }
  Call& write(char* to, unsigned size, const Text& text);
  Call& refuse_if(bool holds, Status status);

  operator Status() const { return status_; }

  const int card;

 private:
  Status status_;
};

struct PciInfo {
  std::array<char, 16> short_address;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> address;
};

PciInfo pci_info(uint64_t bus, uint64_t device_id, uint64_t subsystem_id = 0);
PciInfo pci_info_of(int card);

// From the lines "process.N PID MIB NAME", where MIB may be "-" for unknown.
struct Process {
  unsigned pid = 0;
  uint64_t bytes = 0;
  std::string name;
  unsigned gpu_instance = ~0U;
  unsigned compute_instance = ~0U;
};

std::vector<Process> processes_of(int card, const std::string& kind = "process");
// Those of a card or of one of its MIG devices, among which they take turns.
std::vector<Process> processes_on(Handle handle, const std::string& kind);

}  // namespace stand_in
