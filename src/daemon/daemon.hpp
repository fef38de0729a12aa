// `gpusonde serve`: passes each run on to the board, the stores and the receivers.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "daemon/configuration.hpp"
#include "daemon/data_folder.hpp"
#include "daemon/vitals.hpp"
#include "fleet/schedule.hpp"
#include "notify/dispatch.hpp"

namespace gpusonde::daemon {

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
  void on_run(const Schedule::Run& run);
  void on_turn(const HeldAlert& alert, notify::AlertBook::Turn turn);
  void tick();
  void watch_clock();

  Engine& engine_;
  const ServerSettings started_with_;
  log::Options log_options_;
  Tallies tallies_;
  std::optional<Seconds> clock_offset_;

  // Each may use those before it, and so ends before them.
  DataFolder folder_;
  store::StateStore state_;
  std::optional<store::HistoryWriter> history_;
  notify::AlertBook book_;
  notify::Silences silences_;
  std::map<std::string, notify::Dispatch> dispatches_;
  server::Backend backend_;
  Schedule schedule_;
  Timer ticking_;
  std::optional<server::HttpServer> http_;
};

}  // namespace gpusonde::daemon
