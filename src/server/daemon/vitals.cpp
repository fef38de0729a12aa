#include "server/daemon/vitals.hpp"

#include <unistd.h>

#include <ctime>
#include <fstream>

#include "base/text.hpp"

namespace gpusonde::daemon {
namespace {

double resident_bytes() {
  double all_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

class Page {
 public:
  template <typename Number>
  void add(const char* name, const char* help, Number value, metrics::Label label = {}) {
    const metrics::Family family{name, help, std::string_view(name).ends_with("_total")};
    bool has_head = std::exchange(last_name_, family.name) == family.name;
    metrics::Lines(family, text, has_head).add({label}, static_cast<double>(value));
  }

  std::string text;

 private:
  std::string last_name_;
};

void add_deliveries(const std::vector<notify::Deliveries>& deliveries, Page& page) {
  for (const auto& one : deliveries)
    page.add("gpusonde_notifications_waiting", "Messages that a receiver has yet to take",
             one.waiting, {"receiver", one.receiver});
  for (const auto& one : deliveries)
    page.add("gpusonde_notifications_sent_total", "Messages that a receiver took", one.sent,
             {"receiver", one.receiver});
  for (const auto& one : deliveries)
    page.add("gpusonde_notifications_failed_total", "Attempts that failed", one.failed_attempts,
             {"receiver", one.receiver});
  for (const auto& one : deliveries)
    page.add("gpusonde_notifications_dropped_total", "Messages that were given up", one.dropped,
             {"receiver", one.receiver});
}

void add_stores(const std::vector<exporting::StoreTally>& stores, Page& page) {
  for (const auto& one : stores)
    page.add("gpusonde_store_waiting_runs", "Runs that a [[store]] has yet to take",
             one.waiting_runs, {"store", one.name});
  for (const auto& one : stores)
    page.add("gpusonde_store_written_runs_total", "Runs that a [[store]] took", one.written_runs,
             {"store", one.name});
  for (const auto& one : stores)
    page.add("gpusonde_store_dropped_runs_total",
             "Runs that a [[store]] refused, or had no room for", one.dropped_runs,
             {"store", one.name});
}

}  // namespace

server::Vitals take_vitals(const Tallies& tallies, const store::StateStore& state,
                           const store::HistoryWriter* history,
                           const std::vector<exporting::StoreTally>& stores,
                           const std::vector<notify::Deliveries>& deliveries,
                           const nodes::Overview& nodes) {
  Page page;
  page.add("gpusonde_build_info", "The release", 1, {"version", GPUSONDE_VERSION});
  page.add("process_start_time_seconds", "When the server started",
           tallies.started.time_since_epoch().count());
  page.add("process_cpu_seconds_total", "The server's CPU time",
           static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  page.add("process_resident_memory_bytes", "The server's memory", resident_bytes());
  page.add("gpusonde_hosts", "The hosts that it watches", tallies.hosts);
  page.add("gpusonde_unpolled_hosts", "Hosts whose next run should have ended by now",
           tallies.unpolled_hosts);
  page.add("gpusonde_runs_total", "Runs that have ended", tallies.runs);
  page.add("gpusonde_skipped_runs_total", "Runs left out, since the one before had not ended",
           tallies.skipped_runs);
  page.add("gpusonde_clock_jumps_total", "Times that the wall clock was set", tallies.clock_jumps);
  page.add("gpusonde_reload_success", "0 if the last reload was refused", !tallies.reload_failed);
  page.add("gpusonde_store_success", "0 if the last write failed", !state.is_failing(),
           {"store", "state"});
  std::vector<std::string> problems;
  if (history != nullptr) {
    page.add("gpusonde_store_success", "", !history->is_failing(), {"store", "history"});
    page.add("gpusonde_history_bytes", "The size of the history", history->bytes());
    page.add("gpusonde_history_dropped_runs_total", "Runs that are not in the history",
             history->dropped_runs());
    if (history->is_failing()) problems.emplace_back("History is not being written.");
  }
  add_stores(stores, page);
  for (const exporting::StoreTally& one : stores) {
    if (one.is_failing) problems.push_back("The store '" + one.name + "' does not take samples.");
  }
  add_deliveries(deliveries, page);
  page.text += metrics_of(nodes);
  if (nodes.tripped)
    problems.emplace_back("The breaker has tripped, so sick hosts stay in service.");
  if (!nodes.trouble.empty()) problems.emplace_back("The scheduler is down or refuses.");
  if (state.is_failing()) problems.emplace_back("State is not being saved.");
  if (tallies.unpolled_hosts > 0)
    problems.push_back("Not polled in time: " + counted(tallies.unpolled_hosts, "host") + ".");
  // /healthz needs no token, so it names no file.
  if (tallies.has_broken_plugin)
    problems.emplace_back("A plugin cannot be used. The log names it.");
  if (tallies.reload_failed) problems.emplace_back("The last reload was refused.");
  for (const notify::Deliveries& one : deliveries) {
    if (one.is_failing)
      problems.push_back("The receiver '" + one.receiver + "' does not take messages.");
  }
  return {std::chrono::steady_clock::now(), std::move(page.text), std::move(problems)};
}

}  // namespace gpusonde::daemon
