#include "smi/identity.hpp"

#include <algorithm>
#include <array>

#include "plugin.hpp"

namespace nvidia::smi {
namespace {

bool is_hex(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}

// In `shape`, x stands for a hex digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return text.size() == shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(),
                    [](char wanted, char c) { return wanted == 'x' ? is_hex(c) : wanted == c; });
}

}  // namespace

bool is_uuid(std::string_view text) {
  static constexpr auto kAllowed =
      byte_set("-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
  return text.size() >= 5 && text.size() <= 96 && text.front() != '-' && contains(text, "-") &&
         is_within(text, kAllowed);
}

std::string short_uuid(std::string_view uuid) {
  if (uuid.starts_with("GPU-")) uuid.remove_prefix(4);
  return std::string(uuid.substr(0, 8));
}

std::string name_of(std::optional<unsigned> index, std::string_view uuid,
                    std::string_view address) {
  std::string name = index ? "GPU " + std::to_string(*index) : "A GPU";
  std::string details(uuid);
  if (!address.empty()) details.append(details.empty() ? "PCI " : ", PCI ").append(address);
  return details.empty() ? name : name + " (" + details + ")";
}

bool is_sxm(std::string_view model) {
  if (contains(model, "SXM")) return true;
  // From Hopper on, it is the plug-in cards whose names tell the form.
  if (contains(model, "PCIe") || contains(model, "NVL") || contains(model, "GH200")) return false;
  constexpr std::array<std::string_view, 7> kChips{" H100", " H20",  " H800", " B200",
                                                   " B300", "GB200", "GB300"};
  return std::any_of(kChips.begin(), kChips.end(),
                     [&](std::string_view chip) { return contains(model, chip); });
}

bool is_virtual_gpu(std::string_view model) {
  if (model.starts_with("GRID ")) return true;
  // A profile ends in its gibibytes and a letter for its kind, as "NVIDIA A10-4Q" does.
  const std::string_view last = model.substr(model.rfind('-') + 1);
  return contains(model, "-") && last.size() > 1 &&
         contains("ABCQ", last.substr(last.size() - 1)) &&
         parse<unsigned>(last.substr(0, last.size() - 1));
}

std::string pci_address_in(std::string_view text) {
  constexpr std::string_view kShape = "xxxx:xx:xx.x";
  const size_t first_colon = kShape.find(':');
  for (size_t colon = text.find(':', first_colon); colon != std::string_view::npos;
       colon = text.find(':', colon + 1)) {
    const size_t at = colon - first_colon;
    if (!has_shape(text.substr(at, kShape.size()), kShape)) continue;
    // nvidia-smi pads the domain to eight digits, and sysfs to four.
    size_t start = at;
    while (start > 0 && at - start < 4 && is_hex(text[start - 1])) --start;
    while (start < at && text[start] == '0') ++start;
    std::string address(text.substr(start, at + kShape.size() - start));
    for (char& c : address) {
      if (c >= 'A' && c <= 'F') c = static_cast<char>(c - 'A' + 'a');
    }
    return address;
  }
  return {};
}

std::map<std::string, std::string> information_by_address(std::string_view information,
                                                          std::string_view label) {
  std::map<std::string, std::string> values;
  while (!information.empty()) {
    const std::string_view line = take_until(information, '\n');
    const size_t at = line.find(label);
    if (at == std::string_view::npos) continue;
    const std::string address = pci_address_in(line.substr(0, at));
    if (!address.empty()) values[address] = trimmed(line.substr(at + label.size())).substr(0, 200);
  }
  return values;
}

std::map<std::string, std::string> uuids_by_address(std::string_view information) {
  auto uuids = information_by_address(information, "GPU UUID:");
  std::erase_if(uuids, [](const auto& entry) { return !is_uuid(entry.second); });
  return uuids;
}

}  // namespace nvidia::smi
