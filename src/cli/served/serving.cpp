#include "cli/served/serving.hpp"

#include <algorithm>
#include <set>

#include "base/account.hpp"
#include "config/collector_choice.hpp"
#include "engine/diag/surroundings.hpp"
#include "model/fleet_watches.hpp"
#include "server/nodes/overview.hpp"
#include "server/reservations/manager.hpp"

namespace gpusonde::cli {
namespace {

using PlansByName = std::multimap<std::string, const CollectorPlan*>;

PlansByName plans_of(const std::vector<ProbeSettings>& probes) {
  std::set<const void*> seen;
  PlansByName plans;
  for (const ProbeSettings& probe : probes) {
    if (!seen.insert(probe.collectors.get()).second) continue;
    for (const CollectorPlan& plan : *probe.collectors) plans.emplace(plan.manifest->name, &plan);
  }
  return plans;
}

// A misspelt name would quarantine nothing, or tell nobody.
void check_watches(const ConfigFile& config, const PlansByName& plans) {
  std::set<std::string> known{kStragglerWatch, kDriftWatch};
  for (const auto& [name, plan] : plans) {
    for (const Watch& watch : plan->watches) known.insert(watch.name);
  }
  const auto refuse = [&](const std::string& owner, const std::string& name) {
    throw UserError(owner + " has " + in_quotes(name) +
                    " among its watches, but no host has a watch of that name." +
                    suggestion(name, {known.begin(), known.end()}));
  };
  for (const SchedulerSettings scheduler = config.scheduler.value_or(SchedulerSettings());
       const std::string& name : scheduler.watches) {
    if (!known.contains(name)) refuse("The scheduler", name);
  }
  known.insert({kUnreachableWatch, kUncheckedWatch});
  known.insert(nodes::kNodeWatches.begin(), nodes::kNodeWatches.end());
  known.insert(reservations::kReservationWatches.begin(), reservations::kReservationWatches.end());
  for (const ReceiverSettings& receiver : config.receivers) {
    for (const std::string& name : receiver.watches) {
      const auto matches = [&](const std::string& one) { return matches_wildcard(name, one); };
      if (!name.starts_with('!') && std::ranges::none_of(known, matches))
        refuse("The receiver " + in_quotes(receiver.name), name);
    }
  }
}

void check_runs(const std::string& owner, const std::string& collector, const PlansByName& plans) {
  if (plans.contains(collector)) return;
  std::vector<std::string> names;
  for (const auto& [name, plan] : plans) names.push_back(name);
  throw UserError(owner + " names the collector " + in_quotes(collector) +
                  ", which runs on no host." + suggestion(collector, names) +
                  " It has to be among a probe's collectors.");
}

void check_kept_outputs(const SettingsTree& tree, const HistorySettings& history,
                        const PlansByName& plans) {
  const Setting* given = tree.find("server:history:outputs");
  if (given == nullptr) return;
  const std::string owner = "server:history:outputs (from " + given->origin + ")";
  for (const OutputName& name : history.outputs) {
    check_runs(owner, name.collector, plans);
    std::vector<std::string> numbers;
    for (auto [one, end] = plans.equal_range(name.collector); one != end; ++one) {
      const Manifest& manifest = *one->second->manifest;
      for (size_t i = 0;
           i < (one->second->has_rates ? manifest.column_count() : manifest.outputs.size()); ++i) {
        if (manifest.column(i).kind < OutputKind::kState)
          numbers.push_back(manifest.column(i).name);
      }
    }
    if (std::ranges::count(numbers, name.output) > 0) continue;
    throw UserError(
        owner + " has " + in_quotes(name.text()) + ", but that collector gives no such number." +
        (name.output.ends_with("-rate")
             ? " For rates, add it to the setting 'rates'."
             : suggestion(name.output, numbers) + " 'gpusonde describe' lists the outputs."));
  }
}

void check_stored_collectors(const std::vector<StoreSettings>& stores, const PlansByName& plans) {
  for (const StoreSettings& store : stores) {
    for (const std::string& name : store.collectors)
      check_runs("The store at " + store.origin, name, plans);
  }
}

}  // namespace

daemon::Configuration configuration_of(HostFlags& flags, const SettingsTree& server_flags,
                                       Engine& engine) {
  const ConfigFile& config = flags.settings.config();
  SettingsTree server_tree = config.server;
  server_tree.override_with(server_flags);
  ServerSettings server = compile_server_settings(server_tree);
  flags.settings.check_config(engine);

  const std::optional<SchedulerSettings>& scheduler = config.scheduler;
  const bool has_home = !default_state_directory().empty();
  std::vector<ProbeSettings> probes;
  for (const HostList list = flags.hosts(); const ListedHost& host : list.hosts()) {
    SettingsTree tree = flags.settings.tree_for(host);
    complete_collectors(tree, engine.plugins().manifests(), CollectorUse::kServer);
    // That is where first-seen host keys go.
    if (!has_home && tree.find("state-dir") == nullptr && !server.data_dir.empty())
      tree.set("state-dir", server.data_dir, "server:data-dir");
    probes.push_back(engine.compile_own(tree));
    if (!scheduler || !scheduler->acts) continue;
    diag::complete_for_tests(tree, engine.plugins().manifests());
    probes.back().test_collectors = engine.compile_own(std::move(tree)).collectors;
  }
  if (engine.plugins().faults().empty()) {
    const PlansByName plans = plans_of(probes);
    check_watches(config, plans);
    check_kept_outputs(server_tree, server.history, plans);
    check_stored_collectors(config.stores, plans);
  }
  return {std::move(server), config.receivers, config.stores, scheduler, std::move(probes)};
}

}  // namespace gpusonde::cli
