#include "server/nodes/overview.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "output/formats/json_value.hpp"
#include "output/metrics/exposition.hpp"

namespace gpusonde::nodes {
namespace {

Alert nodes_alert(const std::string& host, const char* watch, Level level, std::string message,
                  const char* action) {
  Alert alert;
  alert.source = AlertSource::kNodes;
  alert.host = host;
  alert.watch = watch;
  alert.subject = Subject::host();
  alert.level = level;
  alert.since = wall_time();
  alert.message = std::move(message);
  alert.action = action;
  return alert;
}

void add_family(std::string& text, const metrics::Family& family,
                const std::function<void(metrics::Lines&)>& write) {
  bool has_head = false;
  metrics::Lines lines(family, text, has_head);
  write(lines);
}

}  // namespace

std::vector<Alert> alerts_of(const Overview& overview) {
  std::vector<Alert> alerts;
  if (overview.tripped) {
    alerts.push_back(nodes_alert(
        kServerHost, "breaker", Level::kCritical,
        fmt::format(
            "More than {} needed quarantine in a short time, so automatic quarantine has stopped",
            counted(overview.breaker_limit, "host")),
        "Look for a common cause. Then run 'gpusonde node reset-breaker'."));
  }
  if (!overview.trouble.empty()) {
    alerts.push_back(nodes_alert(
        kServerHost, "scheduler", overview.keeps_sick_hosts ? Level::kCritical : Level::kWarning,
        overview.trouble, "Check the scheduler and gpusonde's rights there. It tries again."));
  }
  for (Alert& alert : alerts) alert.subject = {SubjectKind::kFleet, "server"};
  return alerts;
}

std::vector<Alert> alerts_of(const std::string& host, const Node& node) {
  if (node.state == NodeState::kNeedsRepair || !node.owed_repair.empty()) {
    return {nodes_alert(host, "needs-repair", node.is_out() ? Level::kWarning : Level::kCritical,
                        node.is_out() ? node.reason : node.owed_repair,
                        "Repair the host. Then run 'gpusonde node retest'.")};
  }
  if (!node.is_unproved || !node.report) return {};
  return {nodes_alert(host, "unproved", Level::kWarning, node.report->summary(),
                      "Fix that and run 'gpusonde node retest', or run 'gpusonde node release'.")};
}

std::string metrics_of(const Overview& overview) {
  std::string text;
  if (!overview.settings) return text;
  using metrics::Lines;
  add_family(text, {"gpusonde_nodes", "The nodes in each state"}, [&](Lines& lines) {
    for (size_t state = 0; state < kNodeStateNames.size(); ++state) {
      lines.add({{"state", kNodeStateNames.at(state)}},
                static_cast<double>(std::ranges::count(overview.rows, static_cast<NodeState>(state),
                                                       &Overview::Row::state)));
    }
  });
  add_family(text, {"gpusonde_node_state", "1 for each node that is not in service"},
             [&](Lines& lines) {
               for (const Overview::Row& row : overview.rows) {
                 if (row.state != NodeState::kInService)
                   lines.add({{"host", row.host}, {"state", name_of(row.state)}}, 1);
               }
             });
  add_family(text, {"gpusonde_node_tests_total", "Active tests that have ended", true},
             [&](Lines& lines) {
               for (const auto& [key, count] : overview.test_counts)
                 lines.add({{"test", key.first}, {"outcome", name_of(key.second)}},
                           static_cast<double>(count));
             });
  add_family(text, {"gpusonde_breaker_tripped", "1 while no more hosts are quarantined"},
             [&](Lines& lines) { lines.add({}, overview.tripped ? 1 : 0); });
  add_family(text, {"gpusonde_scheduler_success", "0 while the scheduler is down or refuses"},
             [&](Lines& lines) { lines.add({}, overview.trouble.empty() ? 1 : 0); });
  return text;
}

std::string scheduler_json(const Overview& overview) {
  if (!overview.settings) return R"({"configured":false})";
  Json breaker{{"tripped", overview.tripped.has_value()},
               {"limit", overview.breaker_limit},
               {"window_seconds", json_number(overview.settings->breaker_window.count())}};
  if (overview.tripped) breaker["since"] = format_time(*overview.tripped);
  Json object{{"configured", true},
              {"kind", name_of(overview.settings->kind)},
              {"act", overview.settings->acts},
              {"breaker", std::move(breaker)}};
  if (!overview.trouble.empty()) object["problem"] = overview.trouble;
  return json_text(object);
}

}  // namespace gpusonde::nodes
