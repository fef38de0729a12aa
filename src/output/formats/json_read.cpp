#include "output/formats/json_read.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "model/reading.hpp"
#include "output/formats/device_json.hpp"

namespace gpusonde {
namespace {

std::string text_of(const Json& value) {
  return printable(value.get_ref<const std::string&>(), limits::kCellBytes);
}

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) ? text_of(object[key]) : "";
}

const Json& list_at(const Json& object, const char* key) {
  static const Json none = Json::array();
  return object.contains(key) ? object[key] : none;
}

std::vector<std::string> texts_at(const Json& object, const char* key) {
  std::vector<std::string> texts;
  for (const Json& one : list_at(object, key)) texts.push_back(text_of(one));
  return texts;
}

Level level_at(const Json& object, const char* key) {
  return level_named(text_at(object, key)).value_or(Level::kUnknown);
}

CellView view_at(const Json& object, const std::string& key) {
  if (!object.contains(key)) return Absent();
  if (!object[key].is_number()) return object[key].get_ref<const std::string&>();
  const auto number = object[key].get<double>();
  return is_reading(number) ? CellView(number) : Unreadable();
}

Cell cell_at(const Json& object, const std::string& key) {
  const CellView cell = view_at(object, key);
  return text_in(cell).empty() ? copy_of(cell) : printable(text_in(cell), limits::kCellBytes);
}

Collection collection_from(const Json& object, const Manifest& manifest) {
  Collection collection = empty_collection(&manifest, &manifest.watches);
  if (const Outcome outcome = outcome_named(text_at(object, "outcome")).value_or(Outcome::kFailed);
      outcome != Outcome::kOk) {
    collection.failure =
        Problem::from_text(outcome, text_at(object, "reason"), text_at(object, "message"));
  }
  for (std::string& text : texts_at(object, "problems"))
    collection.problems.push_back(Problem::remark(std::move(text)));
  collection.notes = texts_at(object, "notes");
  collection.partial = object.contains("partial");
  for (const std::string& card : texts_at(object, "doubted")) collection.doubt(card);
  for (const auto& item : object.at("instances").items()) {
    // `free` hands a card's name to a shell.
    if (manifest.is_of_devices() && !is_safe_in_shell(item.key()))
      throw UserError("it names a card " + in_quotes(item.key()));
    std::vector<CellView> cells;
    for (const Output& output : manifest.outputs)
      cells.push_back(view_at(item.value(), output.name));
    for (const std::string& output : texts_at(list_at(object, "unreadable"), item.key().c_str())) {
      if (const size_t column = manifest.index_of(output).value_or(SIZE_MAX); column < cells.size())
        cells[column] = Unreadable();
    }
    collection.add_record(item.key(), "", "", cells);
  }
  return collection;
}

AlertName name_from(const Json& object) {
  return {text_at(object, "collector"), text_at(object, "watch"), text_at(object, "instance")};
}

// The first release's server tells no kinds, so what it lists or calls gone is a card.
Subject subject_from(const Json& object, const Result& result) {
  Subject subject{subject_kind_named(text_at(object, "kind")), text_at(object, "instance"),
                  text_at(object, "parent")};
  if (object.contains("kind")) return subject;
  if (object.contains("gone")) subject.kind = SubjectKind::kGpu;
  for (const Collection& collection : result.collections) {
    for (const Record& record : collection.records) {
      if (record.id() == subject.id) return record.subject();
    }
  }
  return subject;
}

Alert alert_from(const Json& object, const Result& result) {
  Alert alert;
  alert.host = result.host;
  alert.collector = text_at(object, "collector");
  alert.watch = text_at(object, "watch");
  alert.subject = subject_from(object, result);
  alert.level = level_at(object, "level");
  alert.value = cell_at(object, "value");
  alert.since = parse_time(text_at(object, "since")).value_or(Time());
  alert.stale = object.value("stale", false);
  alert.message = text_at(object, "message");
  alert.action = text_at(object, "action");
  if (object.contains("gone")) alert.absence = Absence::kGone;
  alert.drains_host = object.contains("drains_host");
  if (object.contains("caused_by")) alert.caused_by = name_from(object["caused_by"]);
  for (const auto& item : list_at(object, "identity").items())
    alert.identity[printable(item.key(), 40)] = {text_of(item.value())};
  for (const auto& item : list_at(object, "affects").items())
    alert.affects[printable(item.key(), 40)] = texts_at(object["affects"], item.key().c_str());
  return alert;
}

Result result_from(const Json& object, const std::vector<const Manifest*>& manifests) {
  Result result;
  result.host = text_at(object, "host");
  if (!is_made_of(result.host, "._-@:%") || result.host.starts_with('-'))
    throw UserError("it names a host " + in_quotes(result.host));
  result.destination = text_at(object, "ssh");
  if (object.contains("ssh") &&
      (!is_made_of(result.destination, "._-@:%/[]") || result.destination.starts_with('-')))
    throw UserError("it names a host " + in_quotes(result.destination));
  result.out_of_service = text_at(object, "out_of_service");
  result.via = text_at(object, "via");
  result.time = parse_time(text_at(object, "time")).value_or(Time());
  result.duration = Seconds(object.value("duration_seconds", 0.0));
  result.status = level_at(object, "status");
  result.problems = texts_at(object, "problems");
  result.notes = texts_at(object, "notes");
  for (const auto& item : list_at(object, "labels").items())
    result.labels[printable(item.key(), 200)] = text_of(item.value());
  for (const auto& item : object.at("collectors").items()) {
    const auto manifest =
        std::find_if(manifests.begin(), manifests.end(),
                     [&](const Manifest* one) { return one->name == item.key(); });
    if (manifest != manifests.end())
      result.collections.push_back(collection_from(item.value(), **manifest));
  }
  for (const Json& one : list_at(object, "alerts"))
    result.alerts.push_back(alert_from(one, result));
  for (const Json& one : list_at(object, "pending")) {
    result.pending.push_back({text_at(one, "collector"), text_at(one, "watch"),
                              subject_from(one, result), level_at(one, "level"),
                              cell_at(one, "value"), one.value("run", 0U), one.value("runs", 0U),
                              text_at(one, "message")});
  }
  if (!object.contains("devices")) return result;
  std::vector<Device>& devices = result.served_devices.emplace();
  for (const Json& one : object["devices"]) devices.push_back(device_from(one));
  return result;
}

}  // namespace

std::vector<Result> results_from_json(std::string_view text,
                                      const std::vector<const Manifest*>& manifests) {
  std::vector<Result> results;
  // Each is taken and dropped as it ends, so that a large fleet is never in memory as JSON.
  const auto take = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > 10) throw UserError("it is nested too deeply");
    if (depth != 1 || event != Json::parse_event_t::object_end) return true;
    results.push_back(result_from(parsed, manifests));
    return false;
  };
  try {
    if (Json::parse(text, take) == Json::array()) return results;
  } catch (const Json::exception&) {
    throw UserError("it is not a list of results");
  }
  throw UserError("it is not a list of results");
}

}  // namespace gpusonde
