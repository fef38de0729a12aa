#include <array>

#include "collectors.hpp"

const gpusonde_plugin* gpusonde_plugin_entry() {
  using namespace linux_host;
  static const std::array collectors{rdma_manifest(), system_manifest(), ram_manifest(),
                                     disks_manifest(), lustre_manifest()};
  static const gpusonde_plugin plugin{sizeof(gpusonde_plugin), GPUSONDE_ABI_VERSION,
                                      collectors.data(), collectors.size()};
  return &plugin;
}
