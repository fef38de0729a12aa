// Compares a port with its like, for the faults that are older than the first run.
//
// Ports are alike if they have the same link layer, model of card and position on that card. That
// keeps the compute ports apart from storage and management ports, and from uncabled second ports.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "rdma/adapters.hpp"
#include "rdma/ports.hpp"

namespace linux_host::rdma {

class Likeness {
 public:
  // Both have to outlive it.
  Likeness(const Ports& ports, const Hardware& hardware);

  // For a port that is not up: how many like it are, or 0 if it may well be unused.
  size_t up_beside(std::string_view name, const Port& port) const;

  // For a port that is up: how many like it have more lanes, or 0 if that may well be intended.
  size_t wider_beside(std::string_view name, const Port& port) const;
  // The same for how many like it are of a faster generation.
  size_t faster_beside(std::string_view name, const Port& port) const;

 private:
  // The link layer, the board, the PCI function and the port's number.
  using Kind = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>;

  struct Group {
    size_t up = 0;
    size_t down = 0;
    std::optional<size_t> fewest_up_on_a_card;  // Among the cards of those that are up.
    std::map<std::string_view, std::map<unsigned, size_t>> lanes_by_generation;
    std::map<unsigned, size_t> lanes;
  };

  Kind kind_of(std::string_view name, const Port& port) const;
  std::string_view card_of(std::string_view name) const;

  const Hardware& hardware_;
  std::map<Kind, Group> groups_;
  std::map<std::string_view, size_t> up_by_card_;
};

}  // namespace linux_host::rdma
