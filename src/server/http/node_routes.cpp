// The states of nodes, and a person's orders about them.
#include <algorithm>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "output/formats/json.hpp"
#include "server/http/answers.hpp"
#include "server/http/json_body.hpp"
#include "server/http/routes.hpp"

namespace gpusonde::server {
namespace {

std::vector<std::string> hosts_field(const Json& body) {
  const Json listed = body.value("hosts", Json());
  std::vector<std::string> expressions;
  for (const Json& one : listed) {
    if (one.is_string()) expressions.push_back(one.get<std::string>());
  }
  if (listed.is_object() || expressions.empty() || expressions.size() != listed.size())
    throw UserError(R"(Name the hosts, as in "hosts": ["gpu[01-04]"].)");
  return expand_hosts(joined(expressions, ","));
}

Response rows_answer(const Call& call,
                     const std::function<bool(const nodes::Overview::Row&)>& wants) {
  const auto turn = call.backend.answers.take_turn();
  JsonLines list;
  for (const auto overview = call.backend.nodes.get(); const auto& row : overview->rows) {
    if (wants(row)) list.add(*row.json);
  }
  return json_answer(list.text());
}

}  // namespace

Response get_nodes(const Call& call) {
  const std::string host = call.parameter("host");
  const std::string only = call.parameter("only");
  if (!only.empty() && only != "eventful")
    throw UserError("'only' can be eventful, and not " + in_quotes(only) + ".");
  return rows_answer(call, [&](const nodes::Overview::Row& row) {
    return (host.empty() || row.host == host) && (only.empty() || row.has_past);
  });
}

Response post_nodes(const Call& call) {
  const Json body = fields_of(call, {"action", "hosts", "reason", "by"});
  constexpr std::array<std::string_view, 3> kActions{"quarantine", "retest", "release"};
  const auto* action = std::ranges::find(kActions, text_field(body, "action", 64));
  if (action == kActions.end()) throw UserError("The action is quarantine, retest or release.");
  const nodes::Order order{static_cast<nodes::Order::Action>(action - kActions.begin()),
                           author_of(call, body), text_field(body, "reason", 500)};
  if (order.action == nodes::Order::Action::kQuarantine && order.reason.empty())
    throw UserError("A quarantine needs a reason.");
  const std::vector<std::string> hosts = hosts_field(body);
  call.backend.order_nodes(hosts, order);
  return rows_answer(call, [names = std::set(hosts.begin(), hosts.end())](const auto& row) {
    return names.contains(row.host);
  });
}

Response get_scheduler(const Call& call) {
  return json_answer(nodes::scheduler_json(*call.backend.nodes.get()) + "\n");
}

Response post_reset_breaker(const Call& call) {
  call.backend.reset_breaker(author_of(call, fields_of(call, {"by"})));
  return get_scheduler(call);
}

Response post_tests(const Call& call) {
  call.backend.expect_load(hosts_field(fields_of(call, {"hosts"})));
  return {204, "", ""};
}

}  // namespace gpusonde::server
