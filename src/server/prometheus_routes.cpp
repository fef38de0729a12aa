#include <algorithm>

#include "format/json.hpp"
#include "format/json_value.hpp"
#include "model/text.hpp"
#include "server/answers.hpp"
#include "server/routes.hpp"

namespace gpusonde::server {
namespace {

Response scrape(const Call& call, HostViews hosts, std::string head) {
  auto text = std::make_shared<metrics::Scrape>(call.backend.catalog.get(), std::move(hosts),
                                                std::move(head));
  return {200, "text/plain; version=0.0.4; charset=utf-8", "", {}, [text] { return text->next(); }};
}

}  // namespace

Response get_metrics(const Call& call) {
  return scrape(call, call.backend.board.all(), call.backend.vitals.get()->metrics);
}

Response get_own_metrics(const Call& call) {
  return scrape(call, {}, call.backend.vitals.get()->metrics);
}

// A scrape starts no run, so any number of them count no runs and cost the host nothing.
Response get_probe(const Call& call) {
  const std::string target = call.parameter("target");
  if (target.empty()) throw UserError("Name a host: /probe?target=HOST");
  const double timeout =
      parse_number(call.request.header("x-prometheus-scrape-timeout-seconds")).value_or(10);
  const auto view = call.backend.board.find(target, Seconds(std::clamp(timeout - 0.5, 0.0, 30.0)));
  if (!view) return unknown_host(target);
  const metrics::Family family{"gpusonde_probe_success",
                               "1 if the host was reached, and its result is fresh"};
  std::string head;
  bool has_head = false;
  metrics::Lines(family, head, has_head).add({}, view->result->was_reached ? 1 : 0);
  return scrape(call, {view}, std::move(head));
}

// Each target has all that a scrape needs, so Prometheus needs no relabelling.
Response get_targets(const Call& call) {
  JsonLines list;
  for (const auto& view : call.backend.board.all()) {
    const Result& result = *view->result;
    Json labels = Json::object();
    for (const auto& [name, value] : result.labels) {
      if (label_name(name) != "host") labels[label_name(name)] = value;
    }
    labels.update({{"instance", result.host},
                   {"__param_target", result.host},
                   {"__metrics_path__", "/probe"}});
    if (call.backend.has_tls) labels["__scheme__"] = "https";
    list.add(
        json_text({{"targets", {call.request.header("host")}}, {"labels", std::move(labels)}}));
  }
  return json_answer(list.text());
}

}  // namespace gpusonde::server
