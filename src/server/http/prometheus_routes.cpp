#include <algorithm>

#include "base/text.hpp"
#include "output/formats/json.hpp"
#include "output/formats/json_value.hpp"
#include "server/http/answers.hpp"
#include "server/http/routes.hpp"

namespace gpusonde::server {
namespace {

Response metrics_answer(std::string text) {
  return {200, "text/plain; version=0.0.4; charset=utf-8", std::move(text)};
}

std::shared_ptr<const metrics::Catalog> catalog_for(const Call& call) {
  const std::string detail = call.parameter("detail");
  if (!detail.empty() && detail != "full" && detail != "brief")
    throw UserError("The detail is full or brief, and not " + in_quotes(detail) + ".");
  return (detail == "brief" ? call.backend.brief_catalog : call.backend.catalog).get();
}

}  // namespace

Response get_metrics(const Call& call) {
  const auto begin = [&backend = call.backend, catalog = catalog_for(call)] {
    return [scrape = metrics::Scrape(catalog, backend.hosts.all(),
                                     backend.vitals.get()->metrics)]() mutable {
      return scrape.next();
    };
  };
  return call.backend.answers.stream(call.request, metrics_answer(""), begin);
}

Response get_own_metrics(const Call& call) {
  return metrics_answer(call.backend.vitals.get()->metrics);
}

// A scrape starts no run, so any number of them count no runs and cost the host nothing.
Response get_probe(const Call& call) {
  const std::string target = call.parameter("target");
  if (target.empty()) throw UserError("Name a host: /probe?target=HOST");
  const double timeout =
      parse_number(call.request.header("x-prometheus-scrape-timeout-seconds")).value_or(10);
  const auto view = call.backend.hosts.find(target, Seconds(std::clamp(timeout - 0.5, 0.0, 30.0)));
  if (!view) return unknown_host(target);
  const metrics::Family family{"gpusonde_probe_success",
                               "1 if the host was reached, and its result is fresh"};
  std::string head;
  bool has_head = false;
  metrics::Lines(family, head, has_head).add({}, view->result->was_reached() ? 1 : 0);
  return metrics_answer(metrics::Scrape(catalog_for(call), {view}, std::move(head)).whole());
}

// Each target has all that a scrape needs, so Prometheus needs no relabelling.
Response get_targets(const Call& call) {
  const auto turn = call.backend.answers.take_turn();
  JsonLines list;
  for (const auto& view : call.backend.hosts.all()) {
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
