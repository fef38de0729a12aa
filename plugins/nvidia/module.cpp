#include <gpusonde/collector.h>

#include <array>

#include "collectors.hpp"

const gpusonde_plugin* gpusonde_plugin_entry() {
  using namespace nvidia;
  static const std::array collectors{
      gpus::manifest(), processes::manifest(), health::manifest(), nvlink::manifest(),
      xid::manifest(),  inventory::manifest(), mig::manifest()};
  static const gpusonde_plugin plugin{sizeof(gpusonde_plugin), GPUSONDE_ABI_VERSION,
                                      collectors.data(), collectors.size()};
  return &plugin;
}
