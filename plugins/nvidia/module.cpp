#include <gpusonde/collector.h>

#include <array>

#include "gpus/manifest.hpp"
#include "processes/manifest.hpp"

const gpusonde_plugin* gpusonde_plugin_entry() {
  static const std::array collectors{nvidia::gpus::manifest(), nvidia::processes::manifest()};
  static const gpusonde_plugin plugin{sizeof(gpusonde_plugin), GPUSONDE_ABI_VERSION,
                                      collectors.data(), collectors.size()};
  return &plugin;
}
