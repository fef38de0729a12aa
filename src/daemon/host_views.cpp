#include "daemon/host_views.hpp"

#include <algorithm>

#include "server/board.hpp"

namespace gpusonde::daemon {
namespace {

// One run may be skipped, and the next take all its time.
Seconds life_of(const ProbeSettings& settings) {
  return 2 * settings.interval + settings.timeout;
}

}  // namespace

std::shared_ptr<const HostView> view_before_run(const Schedule::Host& host, const HostView* before,
                                                const std::vector<HeldAlert>& alerts) {
  const ProbeSettings& settings = *host.settings;
  auto view =
      before == nullptr ? std::make_shared<HostView>() : std::make_shared<HostView>(*before);
  if (std::chrono::steady_clock::now() - view->received <= view->life)
    view->life = std::max(view->life, life_of(settings));
  view->interval = settings.interval;
  view->alerts = alerts;
  if (before != nullptr) return view;
  Result result;
  result.host = host.name;
  result.labels = settings.labels;
  result.time = wall_time();
  result.plans = settings.collectors;
  for (const CollectorPlan& plan : *settings.collectors) {
    Collection& collection = result.collections.emplace_back();
    collection.manifest = plan.manifest;
    collection.watches = &plan.watches;
  }
  view->result = std::make_shared<const Result>(
      server::without_values(result, "The first run has not ended yet."));
  return view;
}

std::shared_ptr<const HostView> view_after_run(const Schedule::Run& run, const HostView& before,
                                               const std::vector<HeldAlert>& alerts) {
  auto view = std::make_shared<HostView>();
  view->result = run.result;
  view->is_waiting = false;
  view->received = std::chrono::steady_clock::now();
  view->life = life_of(run.settings);
  view->interval = run.settings.interval;
  view->ended_at_seconds =
      Seconds(std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now())
                  .time_since_epoch())
          .count();
  view->alerts = alerts;
  view->runs = before.runs + 1;
  view->skipped_runs = before.skipped_runs + run.skipped;
  const std::vector<Collection>& collections = run.result->collections;
  view->last_successes.resize(collections.size());
  for (size_t i = 0; i < collections.size(); ++i) {
    const bool has_past = i < before.last_successes.size() &&
                          before.result->collections[i].manifest == collections[i].manifest;
    if (has_past) view->last_successes[i] = before.last_successes[i];
    if (!collections[i].failure && !collections[i].is_kept)
      view->last_successes[i] = view->received;
  }
  return view;
}

Seconds weight_of(const Schedule::Run& run, const HostView& before) {
  if (before.result->collections.front().failure) return {};
  return std::min<Seconds>(std::chrono::steady_clock::now() - before.received,
                           2 * run.settings.interval);
}

}  // namespace gpusonde::daemon
