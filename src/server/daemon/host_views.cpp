#include "server/daemon/host_views.hpp"

#include <algorithm>

#include "engine/watch/selection.hpp"
#include "server/http/host_table.hpp"

namespace gpusonde::daemon {

HostView view_before_run(const PolledHost& host, const ProbeState& state, const HostView* before,
                         const std::vector<Alert>& alerts) {
  const ProbeSettings& settings = *host.settings;
  HostView view = before == nullptr ? HostView() : *before;
  if (std::chrono::steady_clock::now() - view.received <= view.life)
    view.life = std::max(view.life, settings.result_life());
  view.interval = settings.interval;
  view.alerts = alerts;
  if (before != nullptr) return view;
  Result result;
  result.host = host.name;
  result.labels = settings.labels;
  result.time = wall_time();
  result.plans = settings.collectors;
  for (const CollectorPlan& plan : *settings.collectors)
    result.collections.push_back(empty_collection(plan.manifest, &plan.watches));
  for (const KnownDevice& device : state.devices.all()) {
    if (result.find(device.collector) != nullptr &&
        is_selected(device, settings.selection, state.indexed_cards))
      result.unlisted.push_back(device);
  }
  view.result = std::make_shared<const Result>(
      server::without_values(result, "The first run has not ended yet."));
  return view;
}

HostView view_after_run(const Poller::Run& run, const HostView& before,
                        const std::vector<Alert>& alerts) {
  HostView view;
  view.result = run.result;
  const bool is_whole = has_read_cards(*run.result) && run.result->unlisted.empty();
  view.last_whole = is_whole ? run.result : before.last_whole;
  view.is_waiting = false;
  view.received = std::chrono::steady_clock::now();
  view.life = run.settings.result_life();
  view.interval = run.settings.interval;
  view.ended_at_seconds =
      Seconds(std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())
                  .time_since_epoch())
          .count();
  view.alerts = alerts;
  view.runs = before.runs + 1;
  view.skipped_runs = before.skipped_runs + run.skipped;
  const std::vector<Collection>& collections = run.result->collections;
  view.last_successes.resize(collections.size());
  for (size_t i = 0; i < collections.size(); ++i) {
    const bool has_past = i < before.last_successes.size() &&
                          before.result->collections[i].manifest == collections[i].manifest;
    if (has_past) view.last_successes[i] = before.last_successes[i];
    if (!collections[i].failure && !collections[i].is_kept) view.last_successes[i] = view.received;
  }
  return view;
}

Seconds weight_of_run_after(const HostView& before) {
  if (before.result->failure() != nullptr) return {};
  return std::min<Seconds>(std::chrono::steady_clock::now() - before.received, before.life);
}

}  // namespace gpusonde::daemon
