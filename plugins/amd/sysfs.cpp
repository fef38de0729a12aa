#include "sysfs.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace amd {
namespace {

constexpr size_t kMostLinesOfCard = 4096;
constexpr size_t kMostNodes = 4096;

struct NodeFiles {
  std::optional<unsigned> gpu_id;
  std::optional<unsigned> location;
  unsigned domain = 0;
  unsigned simd_count = 0;  // Zero for a CPU.
};

// The location is the bus, the device and the function. An MI300 adds its partition to the last.
std::string slot_of(unsigned domain, unsigned location) {
  std::array<char, 32> text{};
  const int length = std::snprintf(text.data(), text.size(), "%04x:%02x:%02x", domain,
                                   location >> 8U & 0xFFU, location >> 3U & 0x1FU);
  return {text.data(), static_cast<size_t>(length)};
}

}  // namespace

std::string_view address_in(std::string_view text) {
  constexpr std::string_view kShape = "xxxx:xx:xx.x";
  const auto is_hex = [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); };
  const auto* start =
      std::search(text.begin(), text.end(), kShape.begin(), kShape.end(),
                  [&](char c, char shape) { return shape == 'x' ? is_hex(c) : c == shape; });
  if (start == text.end()) return {};
  const bool has_long_domain = start != text.begin() && is_hex(start[-1]);
  return {start - (has_long_domain ? 1 : 0), start + kShape.size()};
}

// ".../0000:03:00.0/modalias:pci:v00001002d0000744Csv00001DA2sd0000E471bc03sc00i00"
Bus read_bus(std::string_view lines) {
  Bus bus;
  while (!lines.empty() && bus.size() < kMostCards) {
    const std::string_view line = take_until(lines, '\n');
    const std::string_view address = address_in(line);
    const std::string_view alias = after(line, "/modalias:pci:v0000");
    if (address.empty() || alias.size() < 13) continue;
    BusDevice& device = bus[address];
    device.is_amd = alias.starts_with("1002");
    device.device_id = alias.substr(9, 4);
    // The MI100 and the MI200 series have the class of a display controller.
    device.is_accelerator = contains(alias, "bc12") || device.device_id.starts_with("738") ||
                            device.device_id.starts_with("740");
    if (std::string_view rest = after(line, "/pci/drivers/"); !rest.empty())
      device.driver = take_until(rest, '/');
  }
  return bus;
}

std::string_view CardFiles::text(std::string_view file) const {
  const auto first = lines.lower_bound(file);
  return first == lines.end() || first->first != file ? std::string_view() : first->second;
}

std::optional<double> CardFiles::number(std::string_view file, double unit) const {
  const auto value = parse<uint64_t>(text(file));
  return value ? std::optional(static_cast<double>(*value) / unit) : std::nullopt;
}

void add_card_files(std::string_view lines, FilesByAddress& cards) {
  while (!lines.empty() && cards.size() < kMostCards) {
    std::string_view line = after(take_until(lines, '\n'), "/drivers/amdgpu/");
    const std::string_view address = take_until(line, '/');
    if (address.empty() || address_in(address) != address) continue;
    const std::string_view path = take_until(line, ':');
    CardFiles& card = cards[address];
    if (card.lines.size() < kMostLinesOfCard)
      card.lines.emplace(path.substr(path.rfind('/') + 1), trimmed(line));
  }
}

std::map<std::string, std::vector<Node>, std::less<>> read_nodes(std::string_view lines) {
  std::map<unsigned, NodeFiles> by_number;
  while (!lines.empty() && by_number.size() < kMostNodes) {
    std::string_view line = after(take_until(lines, '\n'), "/topology/nodes/");
    const auto number = parse<unsigned>(take_until(line, '/'));
    if (!number) continue;
    NodeFiles& node = by_number[*number];
    const std::string_view file = take_until(line, ':');
    const std::string_view name = file == "gpu_id" ? file : take_word(line);
    const auto value = parse<unsigned>(trimmed(line));
    if (name == "gpu_id") node.gpu_id = value;
    if (name == "location_id") node.location = value;
    if (name == "domain") node.domain = value.value_or(0);
    if (name == "simd_count") node.simd_count = value.value_or(0);
  }
  std::map<std::string, std::vector<Node>, std::less<>> nodes;
  unsigned ordinal = 0;
  for (const auto& [number, node] : by_number) {
    if (node.simd_count > 0 && node.location)
      nodes[slot_of(node.domain, *node.location)].push_back({ordinal++, node.gpu_id});
  }
  return nodes;
}

}  // namespace amd
