// The memo. It has the entry "run", one for each port, and one for each adapter that is dead.
//
// A port's keys, besides those of its downtime:
//   was-up                      it has been up, so it has to stay so
//   idle, lanes                 what the last run saw
//   best                        the highest rate that it has had
//   address, board, layer       what it was then
//   accepted, accepted-lanes    `forget` found it down, or with so many lanes
// An adapter's keys are "dead" and "accepted".
#pragma once

#include <string_view>

#include "rdma/adapters.hpp"
#include "rdma/ports.hpp"

namespace linux_host::rdma {

inline constexpr const char* kRunEntry = "run";

// Adds the ports of this run, and drops those that nobody misses.
void learn_ports(const Ports& ports, const Hardware& hardware, Entries& memo);

// Makes what the last run saw normal.
bool forget(const Step& step, std::string_view instance);

}  // namespace linux_host::rdma
