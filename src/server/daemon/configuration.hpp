// All that a server runs by, read and checked. Nothing here changes a running one.
#pragma once

#include <string>
#include <vector>

#include "config/server_settings.hpp"
#include "server/export/store_plugin.hpp"
#include "server/http/guard.hpp"
#include "server/http/http.hpp"
#include "server/nodes/scheduler.hpp"
#include "server/notify/message.hpp"

namespace gpusonde::daemon {

struct Configuration {
  ServerSettings server;
  server::Policy policy;  // Without the admin token, unless a file is named for it.
  server::HttpServer::Options http;
  std::vector<notify::Receiver> receivers;
  std::vector<std::shared_ptr<exporting::StorePlugin>> stores;
  std::vector<ProbeSettings> probes;  // Of this shard.
  size_t hosts_of_all_shards = 0;
  std::optional<SchedulerSettings> scheduling;
  std::shared_ptr<nodes::Scheduler> scheduler;

  // Reads the secrets. Throws UserError.
  Configuration(ServerSettings settings, const std::vector<ReceiverSettings>& receiver_settings,
                const std::vector<StoreSettings>& store_settings,
                std::optional<SchedulerSettings> scheduler_settings,
                std::vector<ProbeSettings> all_probes);

  // For the log, so without any secret.
  std::vector<std::string> summary() const;
};

}  // namespace gpusonde::daemon
