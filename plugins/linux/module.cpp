#include <array>

#include "collectors.hpp"

const gpusonde_plugin* gpusonde_plugin_entry() {
  static const std::array collectors{linux_host::rdma_manifest(), linux_host::system_manifest()};
  static const gpusonde_plugin plugin{sizeof(gpusonde_plugin), GPUSONDE_ABI_VERSION,
                                      collectors.data(), collectors.size()};
  return &plugin;
}
