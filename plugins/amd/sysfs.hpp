// What is read of /sys, and its replies taken apart. Files are named one by one, because reading
// some of a card's others clears them or takes a second.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "plugin.hpp"

namespace amd {

// The display controllers and accelerators of AMD and NVIDIA, and which driver has each.
inline constexpr gpusonde_template kBus =
    files("amd.bus", "/sys/bus/pci/devices/*/modalias /sys/bus/pci/drivers/*/*/modalias",
          "v000010[0D][2E].*bc03 v00001002.*bc12");

// The driver has all this in the host's memory, so reading it wakes no card.
inline constexpr gpusonde_template kCards = files(
    "amd.cards",
    "/sys/bus/pci/drivers/amdgpu/*/unique_id /sys/bus/pci/drivers/amdgpu/*/product_name "
    "/sys/bus/pci/drivers/amdgpu/*/serial_number /sys/bus/pci/drivers/amdgpu/*/vbios_version "
    "/sys/bus/pci/drivers/amdgpu/*/mem_info_vram_[tu]* "
    "/sys/bus/pci/drivers/amdgpu/*/power/runtime_status "
    "/sys/bus/pci/drivers/amdgpu/*/hwmon/*/in1_label /proc/sys/kernel/hostname /etc/machine-id");

// The nodes that ROCm computes on: one for each card, or for each of its partitions.
inline constexpr gpusonde_template kNodes = files(
    "amd.nodes",
    "/sys/class/kfd/kfd/topology/nodes/*/gpu_id /sys/class/kfd/kfd/topology/nodes/*/properties",
    "gpu_id: :simd_count :location_id :domain");

// These ask the card, and on many kernels wake it. The argument is the start of the cards'
// addresses.
inline constexpr gpusonde_template kSensors = [] {
  gpusonde_template request = files("amd.sensors",
                                    "/sys/bus/pci/drivers/amdgpu/{segment}*/[gm]??_busy_percent "
                                    "/sys/bus/pci/drivers/amdgpu/{1}*/hwmon/*/[ftp]*[123]_input "
                                    "/sys/bus/pci/drivers/amdgpu/{1}*/hwmon/*/temp?_crit "
                                    "/sys/bus/pci/drivers/amdgpu/{1}*/hwmon/*/power1_[ac][va]*[ep] "
                                    "/sys/bus/pci/drivers/amdgpu/{1}*/ras/*_err_count "
                                    "/sys/bus/pci/drivers/amdgpu/{1}*/ras/gpu_vram_bad_pages",
                                    nullptr, GPUSONDE_TEMPLATE_MAY_HANG);
  request.hang_domain = "amdgpu";
  return request;
}();

inline constexpr size_t kMostCards = 256;

// Its text points into the reply, as does that of the structs below.
struct BusDevice {
  bool is_amd = false;
  bool is_accelerator = false;  // An Instinct. Other cards may only be a server's console.
  std::string_view device_id;   // Four hex digits, in capitals.
  std::string_view driver;      // Empty if none has it.
};
using Bus = std::map<std::string_view, BusDevice>;  // By address.

Bus read_bus(std::string_view lines);

struct CardFiles {
  std::multimap<std::string_view, std::string_view> lines;  // By the file's name, without folders.

  std::string_view text(std::string_view file) const;
  // Divided by `unit`. Nothing for a number that is negative.
  std::optional<double> number(std::string_view file, double unit = 1) const;
};
using FilesByAddress = std::map<std::string_view, CardFiles>;

// Takes a reply's errors as well, whose lines then are the words of the error.
void add_card_files(std::string_view lines, FilesByAddress& cards);

struct Node {
  unsigned ordinal = 0;  // Among the GPU nodes, as ROCm counts them.
  std::optional<unsigned> gpu_id;
};

// By the address of their card, without its function: "0000:03:00".
std::map<std::string, std::vector<Node>, std::less<>> read_nodes(std::string_view lines);

// The first PCI address in the text, or nothing.
std::string_view address_in(std::string_view text);

}  // namespace amd
