// Alerts, and forgetting them.
#include <algorithm>

#include "base/text.hpp"
#include "output/formats/json.hpp"
#include "output/formats/sheet.hpp"
#include "server/http/answers.hpp"
#include "server/http/json_body.hpp"
#include "server/http/routes.hpp"
#include "server/notify/alert_json.hpp"
#include "server/notify/alert_store.hpp"

namespace gpusonde::server {
namespace {

std::string alerts_csv(const std::vector<Alert>& alerts) {
  std::string text;
  Sheet sheet(Sheet::Format::kCsv, SIZE_MAX, [&](std::string_view piece) { text += piece; });
  sheet.begin({"since", "level", "host", "watch", "instance", "message", "action"});
  for (const Alert& alert : alerts) {
    sheet.add({format_time(alert.since), std::string(name_of(alert.level)), alert.host, alert.watch,
               alert.subject.id, alert.message, alert.action});
  }
  sheet.end();
  return text;
}

// Only the next run tells whether an alert has ended, or its fault is found again.
Json fate_of(const ForgottenAlerts& forgotten, const Call& call) {
  constexpr Seconds kPatience{5};
  const auto view = call.backend.hosts.find_after(
      call.name, forgotten.runs, forgotten.watches.empty() ? Seconds() : kPatience);
  Json fate{{"ended", Json::array()}, {"standing", Json::array()}, {"undecided", Json::array()}};
  for (const std::string& watch : forgotten.watches) {
    const auto is_it = [&](const Alert& alert) {
      return alert.watch == watch &&
             (forgotten.instance.empty() || alert.subject.id == forgotten.instance);
    };
    const auto is_it_unjudged = [&](const Alert& alert) { return is_it(alert) && alert.stale; };
    if (!view || view->runs <= forgotten.runs ||
        std::any_of(view->alerts.begin(), view->alerts.end(), is_it_unjudged)) {
      fate["undecided"].push_back(watch);
    } else {
      const bool stands = std::any_of(view->alerts.begin(), view->alerts.end(), is_it);
      fate[stands ? "standing" : "ended"].push_back(watch);
    }
  }
  return fate;
}

}  // namespace

Response get_alerts(const Call& call) {
  const HostViews hosts = call.backend.hosts.chosen(call.parameter("host"));
  std::vector<const Alert*> held;
  for (const auto& view : hosts) {
    for (const Alert& alert : view->alerts) held.push_back(&alert);
  }
  const auto own = call.backend.own_alerts.get();
  for (const Alert& alert : *own) {
    if (call.parameter("host").empty()) held.push_back(&alert);
  }
  std::vector<Alert> alerts = notify::merged(held);
  std::stable_sort(alerts.begin(), alerts.end(), [](const Alert& a, const Alert& b) {
    return std::tie(a.level, a.since) > std::tie(b.level, b.since);
  });
  if (call.wants_csv()) return csv_answer(alerts_csv(alerts), "alerts");
  const std::vector<notify::Silence> silences = call.backend.silences.active(wall_time());
  JsonLines list;
  for (const Alert& alert : alerts) {
    Json object = notify::to_json(alert);
    if (const notify::Silence* silence = notify::silence_for(silences, alert))
      object["silenced_until"] = format_time(silence->until);
    list.add(json_text(object));
  }
  return json_answer(list.text());
}

Response post_forget(const Call& call) {
  if (!call.backend.hosts.find(call.name)) return unknown_host(call.name);
  const Json body = body_of(call);
  // A misspelt field must not forget everything.
  const bool names_one = body.is_object() && body.size() == 1 && body.contains("instance") &&
                         body["instance"].is_string() && !body.value("instance", "").empty();
  if (!names_one && !(body.is_object() && body.empty()))
    throw UserError(R"(Send {"instance": "UUID"}, or {} for all.)");
  const std::string instance = body.value("instance", "");
  const auto forgotten = call.backend.forget(call.name, instance);
  if (!forgotten)
    return error_answer(404,
                        "Nothing is known of " + in_quotes(instance) + " on " + call.name + ".");
  call.backend.record_change(
      call.name, names_one ? forgotten->instance : std::string(kHostInstance), "forget",
      call.caller.author(),
      "Forgot " + (names_one ? in_quotes(instance) : "all") + " of " + call.name + ".");
  return json_answer(json_text(fate_of(*forgotten, call)) + "\n");
}

}  // namespace gpusonde::server
