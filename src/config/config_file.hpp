// The TOML configuration file.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "config/host_list.hpp"
#include "config/scheduler_settings.hpp"
#include "config/server_settings.hpp"
#include "config/tree.hpp"

namespace gpusonde {

struct ConfiguredProbes {
  std::vector<std::string> hosts;  // With their ranges expanded.
  std::vector<ListedHost> hosts_from_files;
  SettingsTree settings;
  std::string origin;
};

struct ConfigFile {
  SettingsTree defaults;
  SettingsTree server;  // With paths as "server:listen".
  std::optional<SchedulerSettings> scheduler;
  std::vector<ReceiverSettings> receivers;
  std::vector<StoreSettings> stores;
  std::vector<ConfiguredProbes> probes;
  std::multimap<std::string, size_t> probes_by_host;  // In lower case, without a user or port.

  // The defaults, then every [[probe]] that lists the host, in order.
  SettingsTree settings_for(std::string_view host) const;
};

// Throws UserError for a mistake in any probe of the file, whichever hosts that is for.
void check_probes(const ConfigFile& config,
                  const std::function<void(const SettingsTree&)>& compile);

// Both throw UserError.
ConfigFile parse_config(std::string_view text, const std::string& name);
ConfigFile read_config(const std::string& path);

}  // namespace gpusonde
