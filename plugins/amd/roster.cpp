#include "roster.hpp"

#include <algorithm>

namespace amd {
namespace {

bool is_card_entry(const Entries::value_type& entry) {
  return entry.second.has("address");
}

bool has_card(const std::vector<Card>& cards, std::string Card::*name, std::string_view value) {
  return std::ranges::any_of(cards, [&](const Card& card) { return card.*name == value; });
}

// As ROCm writes it in ROCR_VISIBLE_DEVICES.
std::string unique_id_of(const Card& card) {
  const std::string_view digits = card.files.text("unique_id");
  const bool is_id = digits.size() == 16 &&
                     digits.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
                     digits.find_first_not_of('0') != std::string_view::npos;
  return is_id ? "GPU-" + std::string(digits) : "";
}

// The address alone would give like hosts the same ids. This is FNV-1a, which no release changes.
std::string made_up_id(std::string_view host, const std::string& address) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : std::string(host) + address)
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  std::array<char, 16> digits{};
  return "AMD-" +
         std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), hash, 16).ptr);
}

// A card tells no id during a reset, and one that never does can be given another address.
std::string remembered_id(const Card& card, const std::vector<Card>& cards, const Bus& bus,
                          const Entries& memo) {
  std::string moved;
  for (const auto& [id, known] : memo) {
    if (known.text("device") != bus.at(card.address).device_id || has_card(cards, &Card::id, id))
      continue;
    if (known.text("address") == card.address) return id;
    if (id.starts_with("AMD-") && !has_card(cards, &Card::address, known.text("address")))
      moved = id;
  }
  return moved;
}

// A display controller without a driver may be a server's console, or an APU that is not wanted.
bool should_have_driver(const BusDevice& device, const Bus& bus) {
  const auto is_driven_twin = [&](const auto& other) {
    return other.second.driver == "amdgpu" && other.second.device_id == device.device_id;
  };
  return device.is_amd && device.driver.empty() &&
         (device.is_accelerator || std::ranges::any_of(bus, is_driven_twin));
}

}  // namespace

bool has_known_cards(const Entries& memo) {
  return std::ranges::any_of(memo, is_card_entry);
}

void identify(std::vector<Card>& cards, const Bus& bus, std::string_view host, Entries& memo) {
  for (Card& card : cards) {
    if (const std::string id = unique_id_of(card); !has_card(cards, &Card::id, id)) card.id = id;
  }
  for (Card& card : cards) {
    if (card.id.empty()) card.id = remembered_id(card, cards, bus, memo);
    if (card.id.empty()) card.id = made_up_id(host, card.address);
    // The first run may have met it during a reset.
    std::erase_if(memo, [&](const auto& entry) {
      return entry.first != card.id && entry.first.starts_with("AMD-") &&
             entry.second.text("address") == card.address;
    });
    // An APU is no longer listed once a card is put beside it, and is then not missed.
    if (card.is_apu() || memo.size() > 2 * kMostCards) continue;
    Entry& known = memo[card.id];
    known.set("address", card.address);
    known.set("device", bus.at(card.address).device_id);
    known.set("model", card.model);
    known.set_number("index", card.index);
  }
}

bool report_absent_cards(const Step& step, const std::vector<Card>& cards, const Bus& bus,
                         const Entries& memo) {
  const auto level =
      step.booted_within("boot-grace") ? GPUSONDE_LEVEL_UNKNOWN : GPUSONDE_LEVEL_CRITICAL;
  std::set<std::string_view> reported;
  for (const auto& entry : memo) {
    const auto& [id, known] = entry;
    if (!is_card_entry(entry) || has_card(cards, &Card::id, id)) continue;
    const std::string name = "AMD GPU " + std::string(known.text("index")) + " (" + id + ")";
    const auto device = bus.find(known.text("address"));
    const bool is_lost = device != bus.end() && device->second.driver.empty();
    step.report({is_lost ? kFault : kVanished, id, level,
                 name + (is_lost ? " is lost: it is on the PCI bus, but its driver does not have it"
                                 : " has vanished: amdgpu no longer has this " +
                                       std::string(known.text("model"))),
                 nullptr, id, 0, false, GPUSONDE_IS_GONE});
    step.fact(id, GPUSONDE_FACT_IDENTITY, "index", "", known.text("index"));
    step.fact(id, GPUSONDE_FACT_IDENTITY, "pci-address", "PCI", known.text("address"));
    reported.insert(known.text("address"));
  }
  for (const auto& [address, device] : bus) {
    if (!should_have_driver(device, bus) || !reported.insert(address).second) continue;
    step.report({kFault, std::string(address), level,
                 "The AMD GPU at " + std::string(address) + " is on the PCI bus, but has no driver",
                 "Look for amdgpu errors in the kernel log, and see that the module is loaded.", "",
                 0, false, GPUSONDE_IS_GONE | GPUSONDE_IS_UNIDENTIFIED});
  }
  return !reported.empty();
}

}  // namespace amd
