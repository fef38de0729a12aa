#include <array>

#include "plugin.hpp"

const gpusonde_plugin* gpusonde_plugin_entry() {
  static const std::array collectors{amd::cards_manifest(), amd::log_manifest(),
                                     amd::processes_manifest()};
  static const gpusonde_plugin plugin{sizeof(gpusonde_plugin), GPUSONDE_ABI_VERSION,
                                      collectors.data(), collectors.size()};
  return &plugin;
}
