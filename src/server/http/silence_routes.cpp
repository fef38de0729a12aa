// Listing, adding and ending silences.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "config/value.hpp"
#include "model/event.hpp"
#include "server/http/answers.hpp"
#include "server/http/json_body.hpp"
#include "server/http/routes.hpp"

namespace gpusonde::server {
namespace {

// Whether the silence covers any alert that the host could have.
bool reaches_host(notify::Silence silence, const std::string& host) {
  silence.watch.clear();
  silence.instance.clear();
  Alert any;
  any.host = host;
  return silence.covers(any);
}

void record_silence(const Call& call, const char* name, const notify::Silence& silence) {
  const auto or_any = [](const std::string& pattern) { return pattern.empty() ? "any" : pattern; };
  call.backend.record_change(
      call.backend.hosts.posted(silence.host) ? silence.host : kServerHost, silence.id, name,
      call.caller.author(),
      fmt::format("host {}, watch {}, instance {}, until {}.{}", or_any(silence.host),
                  or_any(silence.watch), or_any(silence.instance), format_time(silence.until),
                  silence.comment.empty() ? "" : " " + silence.comment));
}

// A misspelt name would leave the host paging.
void refuse_unknown_hosts(const notify::Silence& silence, const HostViews& views) {
  std::set<std::string> known{kServerHost};
  for (const auto& view : views) {
    known.insert(lower_case(view->result->host));
    if (!view->result->via.empty()) known.insert(lower_case(view->result->via));
  }
  std::vector<std::string> unknown;
  std::ranges::set_difference(silence.hosts->names(), known, std::back_inserter(unknown));
  const auto is_named = [&](const std::string& one) {
    return notify::names_host(*silence.hosts, one);
  };
  if (unknown.empty() && std::ranges::any_of(known, is_named)) return;
  const std::string names = unknown.empty() ? silence.host : fold_hosts(unknown);
  throw UserError("The server does not watch " + shortened(names, 200) + "." +
                  (unknown.size() == 1 ? suggestion(names, {known.begin(), known.end()}) : ""));
}

// The silence's instance as alerts have it, which is the UUID for a serial number.
std::string known_instance(const notify::Silence& silence, const HostViews& views,
                           const std::vector<Alert>& own_alerts) {
  const std::string& typed = silence.instance;
  const auto is_covered = [&](const Alert& alert) { return silence.covers(alert); };
  if (std::ranges::any_of(own_alerts, is_covered)) return typed;
  for (const auto& view : views) {
    if (std::ranges::any_of(view->alerts, is_covered)) return typed;
    if (!reaches_host(silence, view->result->host)) continue;
    for (const Device& card : devices_of(*view->result)) {
      if (card.serial == typed) return card.id();
      if (names_instance(typed, card.id())) return typed;
    }
  }
  throw UserError("Those hosts have no card " + in_quotes(typed) + ", and no such alert stands.");
}

}  // namespace

Response get_silences(const Call& call) {
  Json list = Json::array();
  const std::string host = call.parameter("host");
  for (const notify::Silence& silence : call.backend.silences.active(wall_time())) {
    if (host.empty() || reaches_host(silence, host)) list.push_back(silence.to_json());
  }
  return json_answer(json_text(list) + "\n");
}

Response post_silence(const Call& call) {
  notify::Silence silence = notify::Silence::from_request(body_of(call), wall_time());
  const Setting strict{call.parameter("strict"), ""};
  if (!strict.value.empty() && Value("strict", strict).boolean()) {
    const HostViews views = call.backend.hosts.all();
    if (!silence.host.empty()) refuse_unknown_hosts(silence, views);
    if (!silence.instance.empty())
      silence.instance = known_instance(silence, views, *call.backend.own_alerts.get());
  }
  call.backend.silences.add(silence);
  record_silence(call, "silence-added", silence);
  return json_answer(json_text(silence.to_json()) + "\n", 201);
}

Response delete_silence(const Call& call) {
  const auto silence = call.backend.silences.remove(call.name);
  if (!silence) return error_answer(404, "There is no silence " + in_quotes(call.name) + ".");
  record_silence(call, "silence-ended", *silence);
  return {204, "", ""};
}

}  // namespace gpusonde::server
