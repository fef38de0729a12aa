// The server's own metrics and problems.
#pragma once

#include <vector>

#include "server/export/stores.hpp"
#include "server/http/backend.hpp"
#include "server/notify/delivery_queue.hpp"
#include "server/store/history_writer.hpp"

namespace gpusonde::daemon {

struct Tallies {
  Time started = wall_time();
  size_t hosts = 0;
  size_t unpolled_hosts = 0;
  uint64_t runs = 0;
  uint64_t skipped_runs = 0;
  uint64_t clock_jumps = 0;
  bool has_broken_plugin = false;
  bool reload_failed = false;
};

// `history` is null if that is off.
server::Vitals take_vitals(const Tallies& tallies, const store::StateStore& state,
                           const store::HistoryWriter* history,
                           const std::vector<exporting::StoreTally>& stores,
                           const std::vector<notify::Deliveries>& deliveries,
                           const nodes::Overview& nodes);

}  // namespace gpusonde::daemon
