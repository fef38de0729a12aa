// From flags and the file to a server's configuration, for `serve` and `config check`.
#pragma once

#include "cli/host_flags.hpp"
#include "engine/probe/engine.hpp"
#include "server/daemon/configuration.hpp"

namespace gpusonde::cli {

// `server_flags` are the settings that begin with "server:". Throws UserError.
daemon::Configuration configuration_of(HostFlags& flags, const SettingsTree& server_flags,
                                       Engine& engine);

}  // namespace gpusonde::cli
