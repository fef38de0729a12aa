#include "engine/probe/state.hpp"

#include <nlohmann/json.hpp>

#include "base/gzip.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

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
  if (track.kind != SubjectKind::kOther || !track.parent.empty() || !track.cause.empty())
    object["kind"] = name_of(track.kind);
  if (!track.parent.empty()) object["parent"] = track.parent;
  if (track.absence != Absence::kNone) object["gone"] = true;
  if (track.absence == Absence::kUnidentified) object["unidentified"] = true;
  if (track.is_forgotten) object["forgotten"] = true;
  if (track.drains_host) object["drains_host"] = true;
  if (track.counter) object["counter"] = *track.counter;
  return object;
}

json write(const KnownDevice& device) {
  json object{{"id", device.subject.id},         {"kind", name_of(device.subject.kind)},
              {"parent", device.subject.parent}, {"collector", device.collector},
              {"model", device.model},           {"serial", device.serial},
              {"address", device.address},       {"holders", json::array()}};
  if (device.index) object["index"] = *device.index;
  for (const Holder& one : device.holders)
    object["holders"].push_back({{"user", one.user}, {"program", one.program}, {"job", one.job}});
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
              {"memo", plain_text_of(state.memo)},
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
  return printable(parent.at(key).get_ref<const std::string&>(), limits::kCellBytes);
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

StuckProcess read_stuck(const json& object) {
  const auto found_at = object.at("uptime").get<double>();
  return {read_count(object, "process"), read_text(object, "boot_id"), found_at,
          object.value("due", found_at + kSecondsUntilFirstReleaseKilled)};
}

KnownDevice read_device(const json& object) {
  KnownDevice device;
  device.subject = {subject_kind_named(read_text(object, "kind")), read_text(object, "id"),
                    read_text(object, "parent")};
  device.collector = read_text(object, "collector");
  if (object.contains("index")) device.index = object.at("index").get<double>();
  device.model = read_text(object, "model");
  device.serial = read_text(object, "serial");
  device.address = read_text(object, "address");
  for (const json& one : object.at("holders")) {
    device.holders.push_back(
        {read_text(one, "user"), read_text(one, "program"), read_text(one, "job"), 0, {}});
  }
  return device;
}

Track read_track(const json& object, const std::string& instance) {
  Track track;
  track.hysteresis = {read_streak(object.at("warning")), read_streak(object.at("critical"))};
  track.since = read_time(object, "since");
  track.boot_id = read_text(object, "boot_id");
  track.message = read_text(object, "message");
  track.action = read_text(object, "action");
  track.cause = read_text(object, "cause");
  if (object.contains("kind")) track.kind = subject_kind_named(read_text(object, "kind"));
  if (object.contains("parent")) track.parent = read_text(object, "parent");
  // The first release stored no kind, and gave what was gone its own name as the cause.
  if (object.value("gone", !object.contains("kind") && track.cause == instance))
    track.absence = object.value("unidentified", false) ? Absence::kUnidentified : Absence::kGone;
  track.is_forgotten = object.value("forgotten", false);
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
      tracks.by_instance[printable(instance, limits::kMessageBytes)] = read_track(track, instance);
    }
  }
  return state;
}

}  // namespace

bool has_major_change(const ProbeState& state, const ProbeState& next, const Result& result) {
  const auto is_alike = [&](const auto& one, const auto& other) {
    const Collection* collection = result.find(one.first);
    return one.first == other.first && one.second.watches == other.second.watches &&
           one.second.counters == other.second.counters &&
           ((collection != nullptr && collection->has_minor_memo_change) ||
            one.second.memo == other.second.memo);
  };
  return state.stuck != next.stuck || state.indexed_cards != next.indexed_cards ||
         state.devices != next.devices || state.boot_id != next.boot_id ||
         state.slowest_start_seconds != next.slowest_start_seconds ||
         !std::equal(state.collectors.begin(), state.collectors.end(), next.collectors.begin(),
                     next.collectors.end(), is_alike);
}

void pack_long_memos(ProbeState& state) {
  constexpr size_t kLongBytes = 4096;
  for (auto& [name, collector] : state.collectors) {
    Memo& memo = collector.memo;
    if (memo.is_packed || memo.text.size() < kLongBytes) continue;
    memo.text = Gzip(Gzip::Direction::kPack).add(memo.text, true);
    memo.text.shrink_to_fit();
    memo.is_packed = true;
  }
}

std::string plain_text_of(const Memo& memo) {
  return memo.is_packed ? Gzip::unpack(memo.text, UINT32_MAX).value() : memo.text;
}

std::string state_to_json(const ProbeState& state) {
  json root{{"format", kFormat}, {"version", kVersion}, {"collectors", json::object()}};
  for (const auto& [name, collector] : state.collectors)
    root["collectors"][name] = write(collector);
  if (!state.indexed_cards.empty()) root["indexed_cards"] = state.indexed_cards;
  for (const KnownDevice& device : state.devices.all()) root["devices"].push_back(write(device));
  for (const auto& [domain, process] : state.stuck) {
    (domain.empty() ? root["stuck"] : root["stuck_in"][domain]) = {
        {"process", process.id},
        {"boot_id", process.boot_id},
        {"uptime", process.found_at_uptime},
        {"due", process.due_at_uptime}};
  }
  if (!state.boot_id.empty()) root["boot_id"] = state.boot_id;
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
    std::vector<KnownDevice> devices;
    for (const json& device : root.value("devices", json::array()))
      devices.push_back(read_device(device));
    state.devices.replace(std::move(devices));
    if (root.contains("stuck")) state.stuck[""] = read_stuck(root.at("stuck"));
    const json other_domains = root.value("stuck_in", json::object());
    for (const auto& [domain, process] : other_domains.get_ref<const json::object_t&>())
      state.stuck[domain] = read_stuck(process);
    if (root.contains("boot_id")) state.boot_id = read_text(root, "boot_id");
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
