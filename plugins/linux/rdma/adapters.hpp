// The hardware behind the ports: each RDMA device's model and place, and Mellanox's PCI functions.
#pragma once

#include <map>
#include <string_view>

#include "collectors.hpp"

namespace linux_host::rdma {

// The last three paths are folders, which grep names on stderr. A folder is still there when what
// it held has moved into a container, and /sys/bus shows whether this grep names folders at all.
inline constexpr gpusonde_template kAdapterFiles =
    files("linux.adapters",
          "/sys/class/infiniband/*/board_id /sys/class/infiniband/*/device/uevent "
          "/sys/bus/pci/devices/*/vendor /sys/bus/pci/devices/*/class "
          "/sys/bus/pci/devices/*/physfn/vendor /sys/bus/pci/drivers/*/*/vendor "
          "/sys/bus/pci/devices/*/net /sys/bus/pci/devices/*/infiniband /sys/bus",
          "board_id SLOT :0x15b3 :0x020[07]");

// What the kernel lists under /sys/class/infiniband. A part that it does not tell is empty.
struct Device {
  std::string_view board;    // The model, as its firmware names it.
  std::string_view address;  // Of its PCI function.
};

// One PCI function.
struct Adapter {
  bool is_mellanox = false;
  bool is_network = false;
  bool is_virtual = false;
  std::string_view driver;  // Empty if none has it.
  bool has_net_folder = false;
  bool has_rdma_folder = false;
  bool has_visible_device = false;

  // Whether a container or a virtual machine has its ports.
  bool is_lent() const {
    return contains(driver, "vfio") || (has_rdma_folder && !has_visible_device);
  }
};

// Its text points into the reply.
struct Hardware {
  std::map<std::string_view, Device> devices;    // By name.
  std::map<std::string_view, Adapter> adapters;  // By address; only Mellanox's.
  bool sees_folders = false;

  Device device(std::string_view name) const;
};

Hardware read_hardware(const Reply& reply);

bool is_pci_address(std::string_view text);

}  // namespace linux_host::rdma
