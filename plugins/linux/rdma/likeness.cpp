#include "rdma/likeness.hpp"

#include <algorithm>

namespace linux_host::rdma {
namespace {

// A host with two or three cards often has a spare, or uses one for something else.
constexpr size_t kFewestUp = 3;
constexpr size_t kFewestWider = 2;
constexpr unsigned kMostLanes = 12;

}  // namespace

Likeness::Likeness(const Ports& ports, const Hardware& hardware) : hardware_(hardware) {
  for (const auto& [name, port] : ports) up_by_card_[card_of(name)] += port.is_up() ? 1U : 0U;
  for (const auto& [name, port] : ports) {
    Group& group = groups_[kind_of(name, port)];
    ++(port.is_up() ? group.up : group.down);
    if (!port.is_up()) continue;
    const size_t on_card = up_by_card_[card_of(name)];
    group.fewest_up_on_a_card = std::min(group.fewest_up_on_a_card.value_or(on_card), on_card);
    if (const auto rate = port.rate(); rate && rate->lanes && *rate->lanes <= kMostLanes) {
      ++group.lanes_by_generation[rate->generation][*rate->lanes];
      ++group.lanes[*rate->lanes];
    }
  }
}

size_t Likeness::up_beside(std::string_view name, const Port& port) const {
  // An Ethernet port shows this until someone configures its interface.
  if (port.word(kLinkLayer) == "ethernet" && port.word(kPhysicalState) == "disabled") return 0;
  const Group& group = groups_.at(kind_of(name, port));
  // A card with as many ports up as the others has its cable in another port.
  const bool is_card_short = up_by_card_.at(card_of(name)) < group.fewest_up_on_a_card;
  return is_card_short && group.up >= kFewestUp && group.up > group.down ? group.up : 0;
}

size_t Likeness::wider_beside(std::string_view name, const Port& port) const {
  const auto rate = port.rate();
  // The kernel makes up an Ethernet port's lanes from its speed, which is someone's choice.
  if (!rate || !rate->lanes || *rate->lanes > kMostLanes || port.word(kLinkLayer) == "ethernet")
    return 0;
  const Group& group = groups_.at(kind_of(name, port));
  // A port of another generation is on another fabric, but no fabric is built on single lanes.
  const auto& counts =
      *rate->lanes == 1 ? group.lanes : group.lanes_by_generation.at(rate->generation);
  size_t wider = 0;
  size_t others = 0;
  for (const auto& [lanes, count] : counts) (lanes > *rate->lanes ? wider : others) += count;
  return wider >= kFewestWider && wider > others ? wider : 0;
}

size_t Likeness::faster_beside(std::string_view name, const Port& port) const {
  // A link that fails to train falls back to SDR, on which no fabric of today is built.
  const auto rate = port.rate();
  if (!rate || rate->generation != "SDR" || port.word(kLinkLayer) == "ethernet") return 0;
  size_t faster = 0;
  size_t others = 0;
  for (const auto& [generation, counts] : groups_.at(kind_of(name, port)).lanes_by_generation) {
    for (const auto& [lanes, count] : counts) (generation == "SDR" ? others : faster) += count;
  }
  return faster >= kFewestWider && faster > others ? faster : 0;
}

Likeness::Kind Likeness::kind_of(std::string_view name, const Port& port) const {
  const Device device = hardware_.device(device_of(name));
  return {port.files[kLinkLayer], device.board, after(device.address, "."), after(name, "/")};
}

// The functions of one card share an address but for its end.
std::string_view Likeness::card_of(std::string_view name) const {
  const std::string_view address = hardware_.device(device_of(name)).address;
  return address.empty() ? device_of(name) : address.substr(0, address.rfind('.'));
}

}  // namespace linux_host::rdma
