// The families about a host's runs, its alerts, and which cards it has.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "model/devices.hpp"
#include "output/metrics/catalog.hpp"

namespace gpusonde::metrics {
namespace {

using View = const HostView&;

double number_of(Level level) {
  return level == Level::kUnknown ? 0 : exit_code_of(level);
}

template <typename Test>
double level_among(View view, Test counts) {
  Level level = Level::kOk;
  for (const Alert& alert : view.alerts)
    level = counts(alert) ? std::max(level, alert.level) : level;
  return number_of(level);
}

// A device that could not be looked at is left out, unless an alert still calls it gone.
template <typename Write>
void for_each_device(View view, Write write) {
  const std::vector<Alert>& alerts = view.result->alerts;
  for (const Device& device : devices_of(*view.result)) {
    const auto calls_it_gone = [&](const Alert& alert) {
      return alert.is_of_gone_device() && alert.subject.id == device.id();
    };
    if (device.presence == Presence::kListed ||
        std::any_of(alerts.begin(), alerts.end(), calls_it_gone))
      write(device);
  }
}

void write_host_info(View view, Lines& lines) {
  lines.open();
  lines.label({"host", view.result->host});
  lines.label({"via", view.result->via});
  std::set<std::string> taken{"host", "via"};
  for (const auto& [name, value] : view.result->labels) {
    if (taken.insert(label_name(name)).second) lines.label({label_name(name), value});
  }
  lines.close(1);
}

void write_gpu_info(View view, Lines& lines) {
  for_each_device(view, [&](const Device& device) {
    if (device.presence != Presence::kListed) return;
    lines.add({{"host", view.result->host},
               {"uuid", device.id()},
               {"index", device.index ? format_number(*device.index) : ""},
               {"model", device.model},
               {"pci_address", device.address},
               {"serial", device.serial},
               {"vbios", device.firmware},
               {"driver", device.driver},
               {"parent", device.subject.parent}},
              1);
  });
}

void write_presence(View view, Lines& lines) {
  for_each_device(view, [&](const Device& device) {
    lines.add({{"host", view.result->host}, {"uuid", device.id()}},
              device.presence == Presence::kListed ? 1 : 0);
  });
}

void write_gpu_levels(View view, Lines& lines) {
  for_each_device(view, [&](const Device& device) {
    const auto is_on_it = [&](const Alert& alert) {
      return alert.subject.device() == device.id() ||
             (alert.subject.is_device() && alert.subject.id == device.subject.parent);
    };
    lines.add({{"host", view.result->host}, {"uuid", device.id()}}, level_among(view, is_on_it));
  });
}

void write_watch_levels(View view, Lines& lines) {
  std::vector<std::string_view> written;  // Vendors may share the name of a watch.
  for (const Collection& collection : view.result->collections) {
    for (const Watch& watch : *collection.watches) {
      if (!is_enabled(watch) ||
          std::find(written.begin(), written.end(), watch.name) != written.end())
        continue;
      const double level =
          level_among(view, [&](const Alert& alert) { return alert.watch == watch.name; });
      // Leave the series out when the watch did not run: 0 would mean healthy.
      if (level == 0 && collection.failure) continue;
      lines.add({{"host", view.result->host}, {"watch", watch.name}}, level);
      written.emplace_back(watch.name);
    }
  }
}

void write_alerts(View view, Lines& lines) {
  for (const Alert& alert : view.alerts) {
    lines.add({{"host", view.result->host},
               {"watch", alert.watch},
               {"subject", alert.subject.id},
               {"folded", alert.is_folded() ? "true" : "false"}},
              number_of(alert.level));
  }
}

void write_pods(View view, Lines& lines) {
  const Result& result = *view.result;
  if (result.pod_names.empty()) return;
  for (const auto& [uid, cards] : cards_by_pod(result)) {
    const auto name = result.pod_names.find(uid);
    if (name == result.pod_names.end()) continue;
    const std::string_view whole = name->second;
    for (const std::string& card : cards) {
      lines.add({{"host", result.host},
                 {"uuid", card},
                 {"namespace", whole.substr(0, whole.find('/'))},
                 {"pod", whole.substr(whole.find('/') + 1)}},
                1);
    }
  }
}

// For each collector that `value` gives something for.
HostFamily of_collectors(const char* name, const char* help,
                         std::optional<double> (*value)(View, size_t)) {
  return {{name, help}, [value](View view, Lines& lines) {
            for (size_t i = 0; i < view.result->collections.size(); ++i) {
              if (const auto number = value(view, i))
                lines.add({{"host", view.result->host},
                           {"collector", view.result->collections[i].manifest->name}},
                          *number);
            }
          }};
}

HostFamily of_host(const char* name, const char* help, std::optional<double> (*value)(View)) {
  const bool is_counter = std::string_view(name).ends_with("_total");
  return {{name, help, is_counter},
          [value](View view, Lines& lines) {
            if (const auto number = value(view)) lines.add({{"host", view.result->host}}, *number);
          },
          is_counter};
}

std::optional<double> unless_waiting(View view, double value) {
  return view.is_waiting ? std::nullopt : std::optional(value);
}

}  // namespace

void add_host_families(Catalog& catalog, Detail detail) {
  using Value = std::optional<double>;
  catalog.insert(
      catalog.end(),
      {
          {{"gpusonde_host_info", "The host's labels and jump host"}, write_host_info},
          of_host("gpusonde_host_up", "1 if the last login worked; absent before the first run",
                  [](View view) -> Value {
                    return view.runs == 0 ? Value() : Value(view.result->was_reached() ? 1 : 0);
                  }),
          of_host("gpusonde_host_status", "0 ok, 1 warning, 2 critical, 3 unknown",
                  [](View view) -> Value { return exit_code_of(view.result->status); }),
          of_host("gpusonde_host_runs_total", "Runs that have ended",
                  [](View view) -> Value { return static_cast<double>(view.runs); }),
          of_host("gpusonde_host_skipped_runs_total",
                  "Runs left out, since the one before had not ended",
                  [](View view) -> Value { return static_cast<double>(view.skipped_runs); }),
          of_host("gpusonde_host_run_duration_seconds", "How long the last run took",
                  [](View view) {
                    return unless_waiting(view,
                                          std::round(view.result->duration.count() * 1e4) / 1e4);
                  }),
          of_host("gpusonde_host_run_timestamp_seconds", "When the last run ended",
                  [](View view) { return unless_waiting(view, view.ended_at_seconds); }),
          of_collectors("gpusonde_collector_success",
                        "1 if the collector's last run worked; absent if it was skipped",
                        [](View view, size_t i) -> Value {
                          const Outcome outcome = view.result->collections[i].outcome();
                          return outcome == Outcome::kSkipped
                                     ? Value()
                                     : Value(outcome == Outcome::kOk ? 1 : 0);
                        }),
          of_collectors("gpusonde_collector_denied",
                        "1 if the collector is not checked for lack of permission",
                        [](View view, size_t i) -> Value {
                          const auto& failure = view.result->collections[i].failure;
                          return failure && failure->reason == Reason::kNoPermission ? Value(1)
                                                                                     : Value();
                        }),
          of_collectors(
              "gpusonde_collector_age_seconds", "The time since the collector last worked",
              [](View view, size_t i) -> Value {
                if (i >= view.last_successes.size() || view.last_successes[i] == Deadline())
                  return {};
                return std::round(Seconds(std::chrono::steady_clock::now() - view.last_successes[i])
                                      .count() *
                                  10) /
                       10;
              }),
          {{"gpusonde_watch_level",
            "The highest level that the watch holds on the host: 0 ok, 1 warning, 2 critical"},
           write_watch_levels},
          {{"gpusonde_alert_level", "Each alert that stands, stale or not: 1 warning, 2 critical"},
           write_alerts},
          {{"gpusonde_gpu_info", "The card's names"}, write_gpu_info},
          {{"gpusonde_gpu_pod_info", "Each pod that computes on the card, with Kubernetes set"},
           write_pods},
          {{"gpusonde_gpu_present",
            "1 for a card that is listed, 0 for one that is lost or has vanished"},
           write_presence},
          {{"gpusonde_gpu_level",
            "The highest level of the card's alerts: 0 ok, 1 warning, 2 critical"},
           write_gpu_levels},
      });
  if (detail == Detail::kFull) return;
  std::erase_if(catalog, [](const HostFamily& one) {
    return one.family.name == "gpusonde_watch_level" ||
           one.family.name == "gpusonde_collector_age_seconds";
  });
}

}  // namespace gpusonde::metrics
