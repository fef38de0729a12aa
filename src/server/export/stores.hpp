// Passes each run to the [[store]]s. Each has a thread and a bounded queue, so none holds up a run.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "server/export/store_plugin.hpp"

namespace gpusonde::exporting {

struct StoreTally {
  std::string name;
  size_t waiting_runs = 0;
  uint64_t written_runs = 0;
  uint64_t dropped_runs = 0;
  bool is_failing = false;  // Its last write failed, or it has just dropped runs.
};

class Stores {
 public:
  Stores() = default;
  Stores(const Stores&) = delete;
  Stores& operator=(const Stores&) = delete;
  // Gives them a few seconds for what is left.
  ~Stores();

  // A store that keeps its name keeps its queue.
  void apply(const std::vector<std::shared_ptr<StorePlugin>>& plugins);
  void add(const std::shared_ptr<const Result>& result);
  std::vector<StoreTally> tallies() const;

 private:
  class Queue;

  std::map<std::string, std::shared_ptr<Queue>> queues_;
  std::vector<std::shared_ptr<Queue>> ending_;  // Those that a reload has removed.
};

}  // namespace gpusonde::exporting
