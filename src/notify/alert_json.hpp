// A held alert as JSON: in the API, in webhooks and in the stored state.
#pragma once

#include "format/json_value.hpp"
#include "model/host_view.hpp"

namespace gpusonde::notify {

inline Json to_json(const HeldAlert& alert) {
  return {{"host", alert.host},
          {"watch", alert.watch},
          {"instance", alert.instance},
          {"level", name_of(alert.level)},
          {"since", format_time(alert.since)},
          {"stale", alert.is_stale},
          {"folded", alert.is_folded},
          {"message", alert.message},
          {"action", alert.action},
          {"labels", alert.labels}};
}

// Throws Json::exception.
inline HeldAlert alert_from(const Json& object) {
  const auto text = [&](const char* key) { return object.at(key).get<std::string>(); };
  return {text("host"),
          text("watch"),
          text("instance"),
          level_named(text("level")).value_or(Level::kWarning),
          parse_time(text("since")).value_or(Time()),
          object.at("stale").get<bool>(),
          object.at("folded").get<bool>(),
          text("message"),
          text("action"),
          object.at("labels").get<std::map<std::string, std::string>>()};
}

}  // namespace gpusonde::notify
