// The nodes at one moment, for the routes, the metrics and the alerts. Any thread may read it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/alert.hpp"
#include "model/event.hpp"
#include "server/nodes/breaker.hpp"
#include "server/nodes/node.hpp"

namespace gpusonde::nodes {

struct Overview {
  struct Row {
    std::string host;
    NodeState state;
    bool has_past;  // Something has happened to it, or should.
    std::shared_ptr<const std::string> json;
  };

  std::optional<SchedulerSettings> settings;  // Empty without a [scheduler].
  std::vector<Row> rows;
  std::optional<Time> tripped;
  size_t breaker_limit = 0;
  std::string trouble;            // With the scheduler.
  bool keeps_sick_hosts = false;  // That trouble keeps a host from being drained.
  std::map<std::pair<std::string, TestOutcome>, uint64_t> test_counts;
};

inline constexpr std::array kNodeWatches{"breaker", "scheduler", "needs-repair", "unproved"};

std::vector<Alert> alerts_of(const Overview& overview);
std::vector<Alert> alerts_of(const std::string& host, const Node& node);
std::string metrics_of(const Overview& overview);
std::string scheduler_json(const Overview& overview);

}  // namespace gpusonde::nodes
