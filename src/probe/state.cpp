#include "probe/state.hpp"

#include <nlohmann/json.hpp>

#include "model/limits.hpp"
#include "model/text.hpp"

namespace gpusonde {
namespace {

using nlohmann::json;

constexpr const char* kFormat = "gpusonde-state";
constexpr int kVersion = 1;
constexpr int kDeepest = 12;
constexpr double kSecondsUntilFirstReleaseKilled = 30;  // For a stuck process without "due".

json write(const Streak& streak) {
  return {{"breaching", streak.breaching}, {"clear", streak.clear}, {"raised", streak.raised}};
}

json write(const Track& track) {
  json object{{"warning", write(track.hysteresis.warning)},
              {"critical", write(track.hysteresis.critical)},
              {"since", format_time(track.since)},
              {"boot_id", track.boot_id},
              {"message", track.message},
              {"action", track.action},
              {"cause", track.cause}};
  if (track.drains_host) object["drains_host"] = true;
  if (track.counter) object["counter"] = *track.counter;
  return object;
}

json write(const CollectorState& state) {
  json watches = json::object();
  for (const auto& [key, tracks] : state.watches) {
    json instances = json::object();
    for (const auto& [instance, track] : tracks.by_instance) instances[instance] = write(track);
    watches[key] = {{"used", format_time(tracks.used)}, {"instances", std::move(instances)}};
  }
  json object{{"memo_version", state.memo.version},
              {"memo", state.memo.text},
              {"watches", std::move(watches)}};
  if (const CounterReadings& counters = state.counters; !counters.by_instance.empty()) {
    object["counters"] = {{"boot_id", counters.boot_id},
                          {"seconds", counters.seconds},
                          {"instances", counters.by_instance}};
  }
  return object;
}

const json::object_t& members(const json& parent, const char* key) {
  return parent.at(key).get_ref<const json::object_t&>();
}

std::string read_text(const json& parent, const char* key) {
  return printable(parent.at(key).get_ref<const std::string&>(), 2 * limits::kMessageBytes);
}

int64_t read_count(const json& parent, const char* key) {
  const json& value = parent.at(key);
  if (!value.is_number_unsigned() || value.get<uint64_t>() > INT32_MAX) {
    throw UserError(in_quotes(key) + " is not a count");
  }
  return value.get<int64_t>();
}

Time read_time(const json& parent, const char* key) {
  const auto time = parse_time(read_text(parent, key));
  if (!time) throw UserError(in_quotes(key) + " is not a time");
  return *time;
}

Streak read_streak(const json& object) {
  return {static_cast<unsigned>(read_count(object, "breaching")),
          static_cast<unsigned>(read_count(object, "clear")), object.at("raised").get<bool>()};
}

Track read_track(const json& object) {
  Track track;
  track.hysteresis = {read_streak(object.at("warning")), read_streak(object.at("critical"))};
  track.since = read_time(object, "since");
  track.boot_id = read_text(object, "boot_id");
  track.message = read_text(object, "message");
  track.action = read_text(object, "action");
  track.cause = read_text(object, "cause");
  track.drains_host = object.value("drains_host", false);
  if (object.contains("counter")) track.counter = object.at("counter").get<double>();
  return track;
}

CollectorState read_collector(const json& object) {
  CollectorState state;
  state.memo = {static_cast<unsigned>(read_count(object, "memo_version")),
                object.at("memo").get<std::string>()};
  if (object.contains("counters")) {
    const json& counters = object.at("counters");
    state.counters = {read_text(counters, "boot_id"), counters.at("seconds").get<double>(), {}};
    counters.at("instances").get_to(state.counters.by_instance);
  }
  for (const auto& [key, watch] : members(object, "watches")) {
    WatchTracks& tracks = state.watches[key];
    tracks.used = read_time(watch, "used");
    for (const auto& [instance, track] : members(watch, "instances")) {
      tracks.by_instance[printable(instance, limits::kMessageBytes)] = read_track(track);
    }
  }
  return state;
}

}  // namespace

std::string state_to_json(const ProbeState& state) {
  json root{{"format", kFormat}, {"version", kVersion}, {"collectors", json::object()}};
  for (const auto& [name, collector] : state.collectors)
    root["collectors"][name] = write(collector);
  if (!state.indexed_cards.empty()) root["indexed_cards"] = state.indexed_cards;
  if (state.stuck) {
    root["stuck"] = {{"process", state.stuck->id},
                     {"boot_id", state.stuck->boot_id},
                     {"uptime", state.stuck->found_at_uptime},
                     {"due", state.stuck->due_at_uptime}};
  }
  if (state.slowest_start_seconds > 0) root["slowest_start"] = state.slowest_start_seconds;
  return root.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
}

ProbeState state_from_json(std::string_view text) {
  const auto limit_depth = [](int depth, json::parse_event_t, json&) {
    if (depth > kDeepest) throw UserError("it is nested too deeply");
    return true;
  };
  try {
    const json root = json::parse(text, limit_depth);
    if (root.at("format") != kFormat) throw UserError("it is not gpusonde's state");
    if (read_count(root, "version") > kVersion) {
      throw NewerStateError("a newer gpusonde wrote it");
    }
    ProbeState state;
    for (const auto& [name, collector] : members(root, "collectors")) {
      state.collectors[name] = read_collector(collector);
    }
    if (root.contains("indexed_cards")) root.at("indexed_cards").get_to(state.indexed_cards);
    if (root.contains("stuck")) {
      const json& stuck = root.at("stuck");
      const auto found_at = stuck.at("uptime").get<double>();
      state.stuck = {read_count(stuck, "process"), read_text(stuck, "boot_id"), found_at,
                     stuck.value("due", found_at + kSecondsUntilFirstReleaseKilled)};
    }
    if (root.contains("slowest_start"))
      state.slowest_start_seconds = read_count(root, "slowest_start");
    return state;
  } catch (const json::parse_error& error) {
    throw UserError("it is not valid JSON at byte " + std::to_string(error.byte));
  } catch (const json::exception&) {
    throw UserError("a field is missing or of the wrong type");
  }
}

}  // namespace gpusonde
