// What a server knows of one host at one moment. It never changes, so any thread may read it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace gpusonde {

struct HostView {
  std::shared_ptr<const Result> result;
  // The latest result with a record of every known card. A host that loses one often fails first.
  std::shared_ptr<const Result> last_whole;
  bool is_waiting = true;  // No run has ended yet, or none for too long.
  Deadline received;
  Seconds life{};  // How long the result is fresh.
  Seconds interval{};
  double ended_at_seconds = 0;  // Since 1970.
  std::vector<Alert> alerts;
  std::vector<Deadline> last_successes;  // For each collection; zero for none.
  uint64_t serial = 0;                   // Higher in each later view of any host.
  uint64_t runs = 0;
  uint64_t skipped_runs = 0;
};

using HostViews = std::vector<std::shared_ptr<const HostView>>;

}  // namespace gpusonde
