// The watch rdma-adapter.
#include <algorithm>
#include <map>

#include "rdma/rules.hpp"

namespace linux_host::rdma {
namespace {

constexpr std::string_view kDriver = "mlx5_core";

// What is wrong with each dead adapter, by its address.
std::map<std::string_view, const char*> dead_adapters(const Hardware& hardware) {
  const bool is_driver_loaded =
      std::any_of(hardware.adapters.begin(), hardware.adapters.end(),
                  [](const auto& entry) { return entry.second.driver == kDriver; });
  std::map<std::string_view, const char*> dead;
  for (const auto& [address, adapter] : hardware.adapters) {
    if (adapter.has_net_folder || adapter.has_rdma_folder || adapter.has_visible_device) continue;
    if (adapter.driver == kDriver) dead[address] = "neither an RDMA port nor a network interface";
    // The driver lets go of an adapter that it fails to start.
    if (adapter.driver.empty() && adapter.is_network && is_driver_loaded)
      dead[address] = "no driver, though mlx5_core has started others";
  }
  return dead;
}

}  // namespace

bool judge_adapters(const Scene& scene, Entries& memo) {
  const auto dead = dead_adapters(scene.hardware);
  if (scene.likeness == nullptr || (!dead.empty() && !scene.hardware.sees_folders)) {
    scene.hold(kAdapterWatch, "");
    if (!dead.empty()) {
      scene.step.remark(GPUSONDE_REMARK_NOTE,
                        "Adapters without a port are not checked: that needs GNU grep.");
    }
    return false;
  }
  // An accepted adapter may be absent for a while, and is only dropped once it has worked.
  std::erase_if(memo, [&](const auto& named) {
    const auto& [address, known] = named;
    if (!is_pci_address(address) || dead.contains(address)) return false;
    scene.step.report({kAdapterWatch, address, GPUSONDE_LEVEL_OK});
    const auto adapter = scene.hardware.adapters.find(address);
    return !known.has("accepted") ||
           (adapter != scene.hardware.adapters.end() && adapter->second.driver == kDriver);
  });
  bool is_any_raised = false;
  for (const auto& [at, lack] : dead) {
    const std::string address(at);
    if (memo[address].has("accepted")) continue;
    is_any_raised = true;
    if (scene.just_booted()) {
      scene.hold(kAdapterWatch, address);
      scene.step.remark(GPUSONDE_REMARK_NOTE,
                        "Adapter " + address + " has not started yet, just after a boot.");
      continue;
    }
    memo[address].set_flag("dead", true);
    scene.step.report({kAdapterWatch, address, GPUSONDE_LEVEL_WARNING,
                       "The network adapter at PCI " + address + " has " + lack, nullptr,
                       adapter_cause(address)});
  }
  return is_any_raised;
}

}  // namespace linux_host::rdma
