// A server's alert as JSON: in the API, in webhooks and in the stored state.
#pragma once

#include "config/probe_settings.hpp"
#include "output/formats/json_value.hpp"

namespace gpusonde::notify {

inline Json to_json(const Alert& alert) {
  Json object{{"host", alert.host},
              {"watch", alert.watch},
              {"instance", alert.subject.id},
              {"kind", name_of(alert.subject.kind)},
              {"level", name_of(alert.level)},
              {"since", format_time(alert.since)},
              {"stale", alert.stale},
              {"folded", alert.is_folded()},
              {"message", alert.message},
              {"action", alert.action},
              {"labels", alert.labels}};
  if (!alert.subject.parent.empty()) object["parent"] = alert.subject.parent;
  if (alert.caused_by && !alert.caused_by->watch.empty())
    object["caused_by"] = {{"watch", alert.caused_by->watch},
                           {"instance", alert.caused_by->instance}};
  if (alert.source == AlertSource::kNodes) object["source"] = "nodes";
  if (alert.source == AlertSource::kReservations) object["source"] = "reservations";
  if (const auto users = alert.affects.find(kUsersFact); users != alert.affects.end())
    object["users"] = users->second;
  if (alert.rests_on_past) object["forgettable"] = true;
  return object;
}

// Throws Json::exception.
inline Alert alert_from(const Json& object) {
  const auto text = [&](const char* key) { return object.at(key).get<std::string>(); };
  Alert alert;
  alert.host = text("host");
  alert.watch = text("watch");
  alert.subject = {subject_kind_named(object.value("kind", "")), text("instance"),
                   object.value("parent", "")};
  if (alert.watch == kUnreachableWatch || alert.watch == kUncheckedWatch) {
    alert.source = AlertSource::kServer;
    alert.subject.kind = alert.subject.id == kJumpHost ? SubjectKind::kFleet : SubjectKind::kHost;
  }
  if (object.value("source", "") == "nodes") alert.source = AlertSource::kNodes;
  if (object.value("source", "") == "reservations") alert.source = AlertSource::kReservations;
  alert.level = level_named(text("level")).value_or(Level::kWarning);
  alert.since = parse_time(text("since")).value_or(Time());
  alert.stale = object.at("stale").get<bool>();
  if (object.at("folded").get<bool>()) {
    const Json cause = object.value("caused_by", Json::object());
    alert.caused_by = {"", cause.value("watch", ""), cause.value("instance", "")};
  }
  alert.rests_on_past = object.contains("forgettable");
  if (object.contains("users")) object["users"].get_to(alert.affects[kUsersFact]);
  alert.message = text("message");
  alert.action = text("action");
  object.at("labels").get_to(alert.labels);
  return alert;
}

}  // namespace gpusonde::notify
