// The families about a host's runs, its alerts, and which cards it has.
#include <algorithm>
#include <cmath>
#include <set>

#include "metrics/catalog.hpp"
#include "model/text.hpp"
#include "watch/judge.hpp"

namespace gpusonde::metrics {
namespace {

using View = const HostView&;

double number_of(Level level) {
  return level == Level::kUnknown ? 0 : exit_code_of(level);
}

double level_among(View view, const std::function<bool(const HeldAlert&)>& counts) {
  Level level = Level::kOk;
  for (const HeldAlert& alert : view.alerts)
    level = counts(alert) ? std::max(level, alert.level) : level;
  return number_of(level);
}

const std::vector<Record>& cards_in(View view) {
  static const std::vector<Record> none;
  const Collection* gpus = view.result->find("gpus");
  return gpus == nullptr ? none : gpus->records;
}

// Those that an alert calls lost or gone.
std::set<std::string_view> gone_cards(View view) {
  std::set<std::string_view> gone;
  for (const Alert& alert : view.result->alerts) {
    if (alert.is_of_gone_card()) gone.insert(alert.cause);
  }
  if (gone.empty()) return gone;
  for (const Record& record : cards_in(view)) gone.erase(record.instance);
  return gone;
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
  const Result& result = *view.result;
  const std::string driver = format_cell(result.cell("inventory", kHostInstance, "driver"));
  for (const Record& record : cards_in(view)) {
    const auto text = [&](const char* collector, const char* output) {
      return format_cell(result.cell(collector, record.instance, output));
    };
    lines.add({{"host", result.host},
               {"uuid", record.instance},
               {"index", text("gpus", "index")},
               {"model", text("gpus", "model")},
               {"pci_address", text("health", "pci-address")},
               {"serial", text("health", "serial")},
               {"vbios", text("inventory", "vbios")},
               {"driver", driver}},
              1);
  }
}

void write_presence(View view, Lines& lines) {
  for (const Record& record : cards_in(view))
    lines.add({{"host", view.result->host}, {"uuid", record.instance}}, 1);
  for (const std::string_view uuid : gone_cards(view))
    lines.add({{"host", view.result->host}, {"uuid", uuid}}, 0);
}

void write_gpu_levels(View view, Lines& lines) {
  const auto write = [&](std::string_view uuid) {
    const double level = view.alerts.empty() ? 0 : level_among(view, [&](const HeldAlert& alert) {
      return alert.instance == uuid;
    });
    lines.add({{"host", view.result->host}, {"uuid", uuid}}, level);
  };
  for (const Record& record : cards_in(view)) write(record.instance);
  for (const std::string_view uuid : gone_cards(view)) write(uuid);
}

void write_watch_levels(View view, Lines& lines) {
  for (const Collection& collection : view.result->collections) {
    for (const Watch& watch : *collection.watches) {
      if (!is_enabled(watch)) continue;
      const double level = view.alerts.empty() ? 0 : level_among(view, [&](const HeldAlert& alert) {
        return alert.watch == watch.name;
      });
      // Zero would call well what has not been looked at.
      if (level > 0 || !collection.failure)
        lines.add({{"host", view.result->host}, {"watch", watch.name}}, level);
    }
  }
}

void write_alerts(View view, Lines& lines) {
  for (const HeldAlert& alert : view.alerts) {
    lines.add({{"host", view.result->host},
               {"watch", alert.watch},
               {"subject", alert.instance},
               {"folded", alert.is_folded ? "true" : "false"}},
              number_of(alert.level));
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

void add_host_families(Catalog& catalog) {
  using Value = std::optional<double>;
  catalog.insert(
      catalog.end(),
      {
          {{"gpusonde_host_info", "The host's labels and jump host"}, write_host_info},
          of_host("gpusonde_host_up", "1 if the last login worked; absent before the first run",
                  [](View view) -> Value {
                    return view.runs == 0 ? Value() : Value(view.result->was_reached ? 1 : 0);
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
                          const std::optional<Failure>& failure =
                              view.result->collections[i].failure;
                          return failure && failure->reason == "no-permission" ? Value(1) : Value();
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
          {{"gpusonde_gpu_present",
            "1 for a card that is listed, 0 for one that is lost or has vanished"},
           write_presence},
          {{"gpusonde_gpu_level",
            "The highest level of the card's alerts: 0 ok, 1 warning, 2 critical"},
           write_gpu_levels},
      });
}

}  // namespace gpusonde::metrics
