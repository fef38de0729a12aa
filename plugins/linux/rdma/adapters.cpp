#include "rdma/adapters.hpp"

#include "rdma/ports.hpp"

namespace linux_host::rdma {
namespace {

// Other makers' network functions and all virtual ones take room until the end.
constexpr size_t kMostFunctions = 4 * kMostPorts;

// "mlx5_0/board_id:MT_0000000838"
void add_device_line(Hardware& hardware, std::string_view line) {
  const std::string_view name = take_until(line, '/');
  if (hardware.devices.size() >= kMostFunctions) return;
  if (line.starts_with("board_id:")) hardware.devices[name].board = after(line, ":").substr(0, 64);
  const std::string_view address = after(line, "uevent:PCI_SLOT_NAME=");
  if (is_pci_address(address)) hardware.devices[name].address = address;
}

// "devices/0000:1a:00.0/class:0x020700", "drivers/mlx5_core/0000:1a:00.0/vendor:0x15b3", or from
// stderr "devices/0000:1a:00.0/net: Is a directory"
void add_function_line(Hardware& hardware, std::string_view line) {
  const std::string_view driver = take_until(line, '/') == "drivers" ? take_until(line, '/') : "";
  const std::string_view address = take_until(line, '/');
  if (!is_pci_address(address) || hardware.adapters.size() >= kMostFunctions) return;
  Adapter& adapter = hardware.adapters[address];
  if (!driver.empty()) adapter.driver = driver;
  if (line == "vendor:0x15b3") adapter.is_mellanox = true;
  if (line.starts_with("class:0x020")) adapter.is_network = true;
  if (line.starts_with("physfn/")) adapter.is_virtual = true;
  if (line == "net: Is a directory") adapter.has_net_folder = true;
  if (line == "infiniband: Is a directory") adapter.has_rdma_folder = true;
}

}  // namespace

Device Hardware::device(std::string_view name) const {
  const auto found = devices.find(name);
  return found == devices.end() ? Device() : found->second;
}

Hardware read_hardware(const Reply& reply) {
  Hardware hardware;
  for (std::string_view lines : {reply.out, reply.err}) {
    while (!lines.empty()) {
      const std::string_view line = take_until(lines, '\n');
      add_device_line(hardware, after(line, "/class/infiniband/"));
      add_function_line(hardware, after(line, "/sys/bus/pci/"));
      if (line.ends_with("/sys/bus: Is a directory")) hardware.sees_folders = true;
    }
  }
  std::erase_if(hardware.adapters, [](const auto& entry) {
    return !entry.second.is_mellanox || entry.second.is_virtual;
  });
  for (const auto& [name, device] : hardware.devices) {
    const auto adapter = hardware.adapters.find(device.address);
    if (adapter != hardware.adapters.end()) adapter->second.has_visible_device = true;
  }
  return hardware;
}

// "0000:1a:00.0", whose domain can be longer.
bool is_pci_address(std::string_view text) {
  return text.size() >= 12 && text.size() <= 16 && text[text.size() - 2] == '.' &&
         text.find_first_not_of("0123456789abcdef:.") == std::string_view::npos;
}

}  // namespace linux_host::rdma
