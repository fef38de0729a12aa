#include "smi/bus.hpp"

#include <algorithm>

#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::smi {
namespace {

BusDevice::Kind kind_of(std::string_view pci_class) {
  if (pci_class.starts_with("0x0300")) return BusDevice::Kind::kDisplay;
  if (pci_class.starts_with("0x0302")) return BusDevice::Kind::kAccelerator;
  return pci_class.starts_with("0x0680") ? BusDevice::Kind::kSwitch : BusDevice::Kind::kOther;
}

void add_line(BusDevice& device, std::string_view path, std::string_view value) {
  const auto total = [&] { return finite_number(after(value, " ")); };
  if (path.ends_with("/physfn/vendor")) {
    device.is_virtual = true;
  } else if (path.ends_with("/vendor")) {
    device.is_nvidia = value == "0x10de";
    if (std::string_view rest = after(path, "/pci/drivers/"); !rest.empty()) {
      device.driver = take_until(rest, '/');
    }
  } else if (path.ends_with("/class")) {
    device.kind = kind_of(value);
  } else if (value.starts_with("TOTAL_ERR_COR ")) {
    device.corrected_errors = total();
  } else if (value.starts_with("TOTAL_ERR_NONFATAL ")) {
    device.nonfatal_errors = total();
  } else if (value.starts_with("TOTAL_ERR_FATAL ")) {
    device.fatal_errors = total();
  }
}

}  // namespace

Bus read_bus(std::string_view lines) {
  Bus bus;
  while (!lines.empty() && bus.size() < 16 * kMostGpus) {
    const std::string_view line = take_until(lines, '\n');
    const size_t colon = line.rfind(':');
    const std::string address = pci_address_in(line.substr(0, colon));
    if (!address.empty()) add_line(bus[address], line.substr(0, colon), line.substr(colon + 1));
  }
  std::erase_if(bus, [](const auto& entry) { return !entry.second.is_nvidia; });
  return bus;
}

size_t count_switches(const Bus& bus) {
  return static_cast<size_t>(std::count_if(bus.begin(), bus.end(), [](const auto& entry) {
    const BusDevice& device = entry.second;
    return device.kind == BusDevice::Kind::kSwitch &&
           (device.driver.empty() || device.driver.starts_with("nvidia"));
  }));
}

}  // namespace nvidia::smi
