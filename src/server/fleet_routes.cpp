// Hosts, cards and inventories, as they are now.
#include <algorithm>
#include <map>

#include "format/json.hpp"
#include "format/json_value.hpp"
#include "format/statements.hpp"
#include "model/text.hpp"
#include "server/answers.hpp"
#include "server/routes.hpp"
#include "views/inventory.hpp"
#include "views/status.hpp"

namespace gpusonde::server {
namespace {

const char* state_of(const HostView& view) {
  const Result& result = *view.result;
  if (view.is_waiting) return "waiting";
  const std::optional<Failure>& failure = result.collections.front().failure;
  if (!failure) return "up";
  return failure->outcome == Outcome::kUnreachable ? "unreachable" : "failed";
}

Json to_json(const Card& card) {
  Json object{{"uuid", card.uuid}, {"state", name_of(card.state)}, {"model", card.model}};
  for (const auto& [key, value] :
       {std::pair("index", card.index), std::pair("utilization_percent", card.utilization),
        std::pair("memory_used_mib", card.memory_used_mib),
        std::pair("memory_total_mib", card.memory_total_mib),
        std::pair("temperature_celsius", card.temperature), std::pair("power_watts", card.power)}) {
    if (value) object[key] = json_number(*value);
  }
  if (card.state == CardState::kSick)
    object.update({{"watch", card.watch}, {"level", name_of(card.level)}});
  object["users"] = split(card.users(), ",");
  return object;
}

Json summary_of(const HostView& view, const std::vector<Card>& cards) {
  const Result& result = *view.result;
  Json object{{"host", result.host},
              {"state", state_of(view)},
              {"status", name_of(result.status)},
              {"interval_seconds", json_number(view.interval.count())},
              {"labels", result.labels}};
  if (view.runs > 0) object["time"] = format_time(result.time);
  if (result.status != Level::kOk)
    object["message"] = gpusonde::summary_of(result, statements_of(result));
  Json gpus = Json::array();
  for (const Card& card : cards) gpus.push_back(to_json(card));
  object["gpus"] = std::move(gpus);
  return object;
}

std::string hosts_text(Backend& backend) {
  std::map<std::string, size_t> gpus{
      {"free", 0}, {"busy", 0}, {"idle", 0}, {"sick", 0}, {"unknown", 0}};
  std::map<std::string, size_t> hosts{{"up", 0}, {"unreachable", 0}, {"failed", 0}, {"waiting", 0}};
  JsonLines list;
  for (const auto& view : backend.board.all()) {
    const std::vector<Card> cards = cards_of(*view->result);
    for (const Card& card : cards) ++gpus[std::string(name_of(card.state))];
    ++hosts[state_of(*view)];
    list.add(json_text(summary_of(*view, cards)));
  }
  std::string head = json_text({{"schema", kJsonSchema},
                                {"time", format_time(wall_time())},
                                {"has_history", !backend.history_dir.empty()},
                                {"problems", backend.vitals.get()->problems},
                                {"counts", {{"gpus", gpus}, {"hosts", hosts}}}});
  head.pop_back();
  return head + R"(,"hosts":)" + list.text() + "}\n";
}

Results results_of(const HostViews& hosts) {
  Results results;
  results.reserve(hosts.size());
  for (const auto& view : hosts) results.push_back(view->result.get());
  return results;
}

}  // namespace

// Every open console asks for this all the time, so they share one answer, which is made again only
// after ten times as long as it took.
Response get_hosts(const Call& call) {
  Backend::SharedAnswer& shared = call.backend.hosts_answer;
  const std::lock_guard lock(shared.mutex);
  if (const Deadline started = std::chrono::steady_clock::now(); started >= shared.good_until) {
    shared.text = hosts_text(call.backend);
    shared.good_until = started + 10 * (std::chrono::steady_clock::now() - started);
  }
  return json_answer(shared.text);
}

Response get_host(const Call& call) {
  const auto view = call.backend.board.find(call.name);
  if (!view) return unknown_host(call.name);
  Json object = summary_of(*view, cards_of(*view->result));
  object["notes"] = Json::array();
  for (const Statement& statement : statements_of(*view->result)) {
    if (statement.action.empty() && !statement.is_moot) object["notes"].push_back(statement.line());
  }
  object["result"] = Json::parse(format_json(*view->result));
  object["inventory"] = Json::parse(views::host_inventory_json(*view->result));
  return json_answer(json_text(object) + "\n");
}

Response get_gpus(const Call& call) {
  const HostViews hosts = call.chosen_hosts();
  if (hosts.empty() && !call.parameter("host").empty()) return unknown_host(call.parameter("host"));
  const std::string state = call.parameter("state");
  if (!state.empty() && std::string_view(" free busy idle sick unknown ").find(" " + state + " ") ==
                            std::string_view::npos) {
    throw UserError("The state is free, busy, idle, sick or unknown, and not " + in_quotes(state) +
                    ".");
  }
  if (call.wants_csv() && !state.empty())
    throw UserError("CSV has every state. Leave out 'state'.");
  if (call.wants_csv()) return csv_answer(views::status_csv(results_of(hosts), false), "gpus");
  JsonLines list;
  for (const auto& view : hosts) {
    for (const Card& card : cards_of(*view->result)) {
      if (!state.empty() && state != name_of(card.state)) continue;
      Json object{{"host", view->result->host}};
      object.update(to_json(card));
      list.add(json_text(object));
    }
  }
  return json_answer(list.text());
}

Response get_gpu(const Call& call) {
  Json found;
  for (const auto& view : call.backend.board.all()) {
    for (const Card& card : cards_of(*view->result)) {
      // A card that has moved may still be missed where it was.
      if (card.uuid != call.name || (!found.is_null() && card.model.empty())) continue;
      found = {{"host", view->result->host}};
      found.update(to_json(card));
    }
  }
  if (found.is_null())
    return error_answer(404, "No host lists " + in_quotes(call.name) +
                                 " now. /api/v1/events?gpu= tells where it has been.");
  return json_answer(json_text(found) + "\n");
}

Response get_results(const Call& call) {
  struct Progress {
    HostViews hosts;
    std::vector<std::string> collectors;
    size_t done = 0;
  };
  auto progress = std::make_shared<Progress>(
      Progress{call.backend.board.all(), split(call.parameter("records"), ",")});
  const auto next = [progress]() -> std::string {
    const size_t position = progress->done++;
    if (position >= progress->hosts.size())
      return position == progress->hosts.size() ? "\n]\n" : "";
    return (position == 0 ? "\n" : ",\n") +
           format_json(*progress->hosts[position]->result, progress->collectors);
  };
  return {200, "application/json", "[", {}, next};
}

Response get_inventory(const Call& call) {
  const HostViews hosts = call.chosen_hosts();
  if (hosts.empty() && !call.parameter("host").empty()) return unknown_host(call.parameter("host"));
  if (call.wants_csv()) return csv_answer(views::inventory_csv(results_of(hosts)), "inventory");
  return json_answer(views::inventory_json(results_of(hosts)));
}

}  // namespace gpusonde::server
