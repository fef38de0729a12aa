// NVIDIA's devices on the PCI bus, from the reply to kBus.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace nvidia::smi {

// Its text points into the reply.
struct BusDevice {
  enum class Kind { kOther, kDisplay, kAccelerator, kSwitch };

  Kind kind = Kind::kOther;
  bool is_nvidia = false;
  bool is_virtual = false;
  std::string_view driver;  // Empty if none has it.
  std::optional<double> corrected_errors;
  std::optional<double> nonfatal_errors;
  std::optional<double> fatal_errors;

  bool is_gpu() const { return kind == Kind::kDisplay || kind == Kind::kAccelerator; }
};

// By address.
using Bus = std::map<std::string, BusDevice, std::less<>>;

Bus read_bus(std::string_view lines);

// The NVSwitches of this host. One that is handed to a guest is not its own.
size_t count_switches(const Bus& bus);

}  // namespace nvidia::smi
