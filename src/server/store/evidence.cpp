#include "server/store/evidence.hpp"

#include <algorithm>

#include "model/fleet_watches.hpp"
#include "output/formats/json_value.hpp"
#include "server/store/history_schema.hpp"

namespace gpusonde::store {
namespace {

// A card has many links, so only their counters that have risen are kept.
void take_counters(const Record& record, Json& counters) {
  const bool is_link = record.kind() == SubjectKind::kLink;
  const std::vector<Output>& outputs = record.manifest().outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = outputs[i];
    const CellView cell = record.column(i);
    const bool is_counter = output.kind == OutputKind::kCounter;
    if (is_link && is_counter && number_in(cell) > 0) {
      const std::string_view id = record.id();
      const std::string number(id.substr(id.rfind('/') + 1));
      counters["link-" + number + "-" + output.name] = json_number(number_in(cell).value_or(0));
    }
    const bool is_wanted =
        is_counter || output.kind == OutputKind::kState || output.role == Role::kTemperature;
    if (is_link || !is_wanted || !has_value(cell)) continue;
    const auto number = number_in(cell);
    counters[output.name] = number ? json_number(*number) : Json(format_cell(cell));
  }
}

// What the card no longer tells is taken from earlier runs.
std::string counters_of(const std::string& uuid, const Result& result, const HostView& before) {
  Json counters = Json::object();
  for (const Result* run : {before.last_whole.get(), before.result.get(), &result}) {
    if (run == nullptr) continue;
    for (const Collection& collection : run->collections) {
      for (const Record& record : collection.records) {
        const bool is_its = collection.manifest->is_of_devices()
                                ? record.id() == uuid
                                : record.kind() == SubjectKind::kLink && record.parent() == uuid;
        if (is_its) take_counters(record, counters);
      }
    }
  }
  return json_text(counters);
}

bool is_of_fault(const Alert& alert, const Result& result) {
  const Watch* watch = watch_of(result, alert);
  if (watch != nullptr) return !watch->is_about_use;
  return alert.source <= AlertSource::kServer && alert.host == result.host &&
         alert.watch != kDriftWatch;
}

}  // namespace

std::vector<Evidence> evidence_of(const std::vector<Alert>& alerts, const Result& result,
                                  const HostView& before) {
  std::vector<Evidence> all;
  for (const Alert& alert : alerts) {
    const auto is_it = [&](const Alert& old) {
      return old.watch == alert.watch && old.subject.id == alert.subject.id;
    };
    const auto known = std::ranges::find_if(before.alerts, is_it);
    if ((known != before.alerts.end() && known->level == alert.level) ||
        !is_of_fault(alert, result))
      continue;
    const std::string& uuid = alert.subject.device();
    const auto was_on_card = [&](const Alert& old) {
      return !uuid.empty() && old.subject.device() == uuid && is_of_fault(old, result);
    };
    const auto has_begun_it = [&](const Evidence& one) {
      return one.is_incident && !uuid.empty() && one.uuid == uuid;
    };
    const bool is_incident = !alert.is_folded() && known == before.alerts.end() &&
                             std::ranges::none_of(before.alerts, was_on_card) &&
                             std::ranges::none_of(all, has_begun_it);
    if (uuid.empty() && !is_incident) continue;
    all.push_back({result.time, result.host, uuid, alert.watch, is_incident,
                   uuid.empty() ? "{}" : counters_of(uuid, result, before)});
  }
  return all;
}

void add_evidence(Database& history, const Evidence& evidence) {
  history.run("INSERT INTO evidence VALUES (?, ?, ?, ?, ?, ?)",
              {seconds_of(evidence.time), evidence.host, evidence.uuid, evidence.watch,
               std::optional<int64_t>(evidence.is_incident ? 1 : 0), evidence.counters});
}

}  // namespace gpusonde::store
