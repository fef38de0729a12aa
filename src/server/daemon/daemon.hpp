// Starts the server, and passes each result to the stores, the receivers and the HTTP routes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "engine/fleet/fleet_judge.hpp"
#include "engine/poller/poller.hpp"
#include "server/daemon/configuration.hpp"
#include "server/daemon/data_folder.hpp"
#include "server/daemon/stored_states.hpp"
#include "server/daemon/test_loads.hpp"
#include "server/daemon/vitals.hpp"
#include "server/nodes/keeper.hpp"
#include "server/notify/dispatch.hpp"

namespace gpusonde::daemon {

inline constexpr Poller::Options kPolling{
    .pacing = Poller::Pacing::kInSlots,
    .keeps_connections = true,
    .refuses_bad_hosts = true,
    .spare_descriptors = 700};  // For HTTP clients, files, receivers and tests.

// In place of a host, for the alerts on the server itself. No host can have this name.
inline constexpr const char* kOwnAlerts = "(server)";

class Daemon {
 public:
  // Throws store::StoreError for the data folder, server::ListenError, or else UserError.
  Daemon(Engine& engine, Configuration configuration);
  ~Daemon();

  // "http://127.0.0.1:9840"
  std::string url() const;

  // Until SIGTERM or SIGINT. On SIGHUP it takes what `reread` gives, unless that throws UserError.
  void run(const std::function<Configuration()>& reread);

 private:
  void apply(Configuration configuration);
  void publish_hosts();
  void apply_receivers(const std::vector<notify::Receiver>& receivers);
  void reload(const std::function<Configuration()>& reread);
  void add_sinks();
  void log_failure(const Result& result) const;
  std::optional<server::ForgottenAlerts> forget(const std::string& host,
                                                const std::string& instance);
  bool change_from_request(const Task& change);
  void connect_nodes();
  void connect_reservations();
  void amend(Result& result) const;
  void show_host(const std::string& host, AlertSource source, std::vector<Alert> alerts);
  void pass_to_reservations(const std::string& host, Seconds patience);
  void publish_nodes();
  void watch_unpolled_hosts();
  void on_change(const Alert& alert, notify::AlertChange change);
  void tick();
  void watch_clock();

  Engine& engine_;
  const ServerSettings started_with_;
  log::Options log_options_;
  Tallies tallies_;
  std::optional<Seconds> clock_offset_;
  log::Complaint unpolled_complaint_;

  // Each may use those before it, and so ends before them.
  DataFolder folder_;
  store::StateStore state_;
  std::optional<store::HistoryWriter> history_;
  exporting::Stores stores_;
  notify::AlertStore alerts_;
  notify::Silences silences_;
  server::Users users_;
  std::map<std::string, notify::Dispatch> dispatches_;
  server::Backend backend_;
  StoredStates probe_states_;
  Poller poller_;
  TestLoads test_loads_;
  fleet::FleetJudge fleet_judge_;
  nodes::Keeper keeper_;
  reservations::Manager reservations_;
  Timer ticking_;
  std::optional<server::HttpServer> http_;
};

}  // namespace gpusonde::daemon
