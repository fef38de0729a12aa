#include "server/nodes/node_json.hpp"

#include <algorithm>

#include "output/formats/test_json.hpp"

namespace gpusonde::nodes {
namespace {

constexpr int kStoredVersion = 1;

constexpr std::array<std::pair<const char*, bool Node::*>, 6> kSwitches{{
    {"held", &Node::is_held},
    {"routine", &Node::is_routine},
    {"test_wanted", &Node::is_test_wanted},
    {"unproved", &Node::is_unproved},

    {"may_be_drained", &Node::may_be_drained},
    {"drained", &Node::is_drained},
}};
constexpr std::array<std::pair<const char*, Time Node::*>, 4> kTimes{
    {{"since", &Node::since},
     {"tested", &Node::tested},
     {"paired", &Node::paired},
     {"retry_at", &Node::retry_at}}};

Json times_json(const std::vector<Time>& times) {
  Json list = Json::array();
  for (const Time time : times) list.push_back(format_time(time));
  return list;
}

Time time_in(const Json& text) {
  return parse_time(text.get<std::string>()).value_or(Time());
}

std::vector<Time> times_in(const Json& list) {
  std::vector<Time> times;
  for (const Json& text : list) times.push_back(time_in(text));
  return times;
}

// A state of a later release keeps the node out.
NodeState state_in(const Json& object) {
  const auto* found = std::ranges::find(kNodeStateNames, object.at("state").get<std::string>());
  return found == kNodeStateNames.end() ? NodeState::kNeedsRepair
                                        : static_cast<NodeState>(found - kNodeStateNames.begin());
}

void add_common(const Node& node, Json& object) {
  object.update({{"state", name_of(node.state)}, {"by", node.by}, {"reason", node.reason}});
  object["steps"] = Json::array();
  for (const Step& step : node.steps) {
    object["steps"].push_back({{"number", step.number},
                               {"time", format_time(step.time)},
                               {"name", step.name},
                               {"state", name_of(step.state)},
                               {"by", step.by},
                               {"why", step.why}});
  }
}

}  // namespace

Json shown_json(const std::string& host, const Node& node) {
  Json object{{"host", host}, {"since", format_time(node.since)}, {"drained", node.is_drained}};
  add_common(node, object);
  if (node.report) object["last_test"] = to_json(*node.report, false);
  return object;
}

Json stored_json(const Node& node) {
  Json object{{"version", kStoredVersion},
              {"owed_repair", node.owed_repair},
              {"drained_in", node.drained_in},
              {"spares_pods_after", format_time(node.eviction.spares_after)},
              {"quarantines", times_json(node.quarantines)},
              {"evicts_all", node.eviction.is_of_all},
              {"evicts", node.eviction.pods}};
  add_common(node, object);
  for (const auto& [name, member] : kSwitches) object[name] = node.*member;
  for (const auto& [name, member] : kTimes) object[name] = format_time(node.*member);
  if (!node.failed_tests.empty()) object["failed_tests"] = node.failed_tests;
  if (node.report) object["report"] = to_json(*node.report);
  return object;
}

Json stored_json(const Breaker& breaker) {
  Json object{{"version", kStoredVersion}, {"quarantines", Json::array()}};
  for (const auto& [host, time] : breaker.quarantines) {
    object["quarantines"].push_back(format_time(time));
    object["hosts"].push_back(host);
  }
  if (breaker.tripped) object["tripped"] = format_time(*breaker.tripped);
  return object;
}

Node node_from(const Json& stored) {
  Node node;
  node.state = state_in(stored);
  stored.at("by").get_to(node.by);
  stored.at("reason").get_to(node.reason);
  stored.at("owed_repair").get_to(node.owed_repair);
  stored.at("drained_in").get_to(node.drained_in);
  node.eviction.spares_after = time_in(stored.at("spares_pods_after"));
  node.quarantines = times_in(stored.at("quarantines"));
  stored.at("evicts_all").get_to(node.eviction.is_of_all);
  stored.at("evicts").get_to(node.eviction.pods);
  for (const auto& [name, member] : kSwitches) stored.at(name).get_to(node.*member);
  for (const auto& [name, member] : kTimes) node.*member = time_in(stored.at(name));
  for (const Json& step : stored.at("steps")) {
    node.steps.push_back({step.value("number", int64_t{0}), time_in(step.at("time")),
                          step.value("name", ""), state_in(step), step.value("by", ""),
                          step.value("why", "")});
  }
  node.failed_tests = stored.value("failed_tests", std::set<std::string>());
  if (stored.contains("report")) node.report = report_from(stored["report"]);
  return node;
}

Breaker breaker_from(const Json& stored) {
  Breaker breaker;
  for (const Time time : times_in(stored.at("quarantines"))) {
    // The first release that stored it named no hosts.
    breaker.quarantines.emplace_back(
        stored.contains("hosts") ? stored["hosts"].at(breaker.quarantines.size()).get<std::string>()
                                 : "",
        time);
  }
  if (stored.contains("tripped")) breaker.tripped = time_in(stored["tripped"]);
  return breaker;
}

}  // namespace gpusonde::nodes
