#include "smi/identity.hpp"

#include <algorithm>
#include <array>

#include "smi/scan.hpp"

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
  // A table, since the digits of a UUID defeat branch prediction.
  static constexpr auto kAllowed = [] {
    std::array<bool, 256> allowed{};
    for (const char c :
         std::string_view("-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
      allowed.at(static_cast<unsigned char>(c)) = true;
    }
    return allowed;
  }();
  const auto is_allowed = [](char c) { return kAllowed.at(static_cast<unsigned char>(c)); };
  return text.size() >= 5 && text.size() <= 96 && text.front() != '-' && contains(text, "-") &&
         std::all_of(text.begin(), text.end(), is_allowed);
}

std::string short_uuid(std::string_view uuid) {
  if (uuid.starts_with("GPU-")) uuid.remove_prefix(4);
  return std::string(uuid.substr(0, 8));
}

std::string pci_address_in(std::string_view text) {
  constexpr std::string_view kShape = "xxxx:xx:xx.x";
  for (size_t at = 0; at + kShape.size() <= text.size(); ++at) {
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

std::map<std::string, std::string> uuids_by_address(std::string_view information) {
  constexpr std::string_view kLabel = "GPU UUID:";
  std::map<std::string, std::string> uuids;
  while (!information.empty()) {
    const std::string_view line = take_until(information, '\n');
    const size_t label = line.find(kLabel);
    if (label == std::string_view::npos) continue;
    const std::string address = pci_address_in(line.substr(0, label));
    const std::string_view uuid = trimmed(line.substr(label + kLabel.size()));
    if (!address.empty() && is_uuid(uuid)) uuids[address] = uuid;
  }
  return uuids;
}

std::vector<unsigned> listed_indexes(std::string_view list) {
  std::vector<unsigned> indexes;
  while (!list.empty()) {
    std::string_view line = take_until(list, '\n');
    if (take_until(line, ' ') != "GPU") continue;
    if (const auto index = parse<unsigned>(take_until(line, ':'))) indexes.push_back(*index);
  }
  return indexes;
}

}  // namespace nvidia::smi
