// The rules behind the watches.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "rdma/adapters.hpp"
#include "rdma/likeness.hpp"
#include "rdma/ports.hpp"

namespace linux_host::rdma {

inline constexpr const char* kDownWatch = "rdma-down";
inline constexpr const char* kSpeedWatch = "rdma-speed";
inline constexpr const char* kAdapterWatch = "rdma-adapter";

struct Scene {
  const Step& step;
  const Hardware& hardware;
  const Likeness* likeness;         // Null if the hardware could not be read.
  std::optional<int64_t> last_run;  // Its time, if it was in this boot.

  bool just_booted() const { return step.booted_within("boot-grace"); }
  // Leaves an alert as it was.
  void hold(const char* watch, const std::string& instance) const {
    step.report({watch, instance, GPUSONDE_LEVEL_UNKNOWN});
  }
};

// What the alerts of a dead adapter and of its lost ports fold by.
inline std::string adapter_cause(std::string_view address) {
  return address.empty() ? "" : "adapter " + std::string(address);
}

// `known` is the port's entry in the memo, and `port` is null if the device has gone. Returns the
// downtime of a port that has ever been up.
std::optional<double> judge_state(const Scene& scene, const std::string& name, const Port* port,
                                  Entry& known);

void judge_speed(const Scene& scene, const std::string& name, const Port& port, const Entry& known);

// Returns whether any is dead, or may be.
bool judge_adapters(const Scene& scene, Entries& memo);

}  // namespace linux_host::rdma
