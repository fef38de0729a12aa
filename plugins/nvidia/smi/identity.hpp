// The names of a card: its UUID, its PCI address and its index.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace nvidia::smi {

// Jetson's lack the "GPU-" in front.
bool is_uuid(std::string_view text);

// All have one length and start alike, so the last digit spares most calls of memcmp.
inline bool is_same_uuid(std::string_view one, std::string_view other) {
  return (one.empty() || other.ends_with(one.back())) && one == other;
}

// "5e4c0d3a" for "GPU-5e4c0d3a-9f6b-...".
std::string short_uuid(std::string_view uuid);

// "GPU 3 (GPU-5e4c..., PCI 0000:04:00.0)", with the parts that are known.
std::string name_of(std::optional<unsigned> index, std::string_view uuid,
                    std::string_view address = {});

// Whether the model sits on a baseboard, where all cards are wired alike.
bool is_sxm(std::string_view model);

// Whether the model is a vGPU profile, as a guest sees it.
bool is_virtual_gpu(std::string_view model);

// The first PCI address in the text, as sysfs writes it ("0000:0c:00.0"), or nothing.
std::string pci_address_in(std::string_view text);

// From the reply to kDriverCards or kInformation. A label is such as "Device Minor:".
std::map<std::string, std::string> information_by_address(std::string_view information,
                                                          std::string_view label);
std::map<std::string, std::string> uuids_by_address(std::string_view information);

}  // namespace nvidia::smi
