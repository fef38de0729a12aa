// A made-up GPU machine, which answers the runner's requests as a real one would.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "remote/transport.hpp"

namespace gpusonde::simulator {

struct Model {
  std::string_view name;
  int memory_mib;
  int power_limit_watts;
  bool has_ecc;
  int slows_at_celsius;
  int links;
};

inline constexpr Model kA100{"NVIDIA A100-SXM4-80GB", 81920, 400, true, 89, 12};
inline constexpr Model kH100{"NVIDIA H100 80GB HBM3", 81559, 700, true, 92, 18};
inline constexpr Model kRtx4090{"NVIDIA GeForce RTX 4090", 24564, 450, false, 96, 0};
inline constexpr Model kA100Pcie{"NVIDIA A100 80GB PCIe", 81920, 300, true, 89, 0};
inline constexpr Model kGb10{"NVIDIA GB10", 0, 100, false, 96, 0};  // It has the host's RAM.
inline constexpr Model kMi210{"AMD Instinct MI210", 65520, 300, true, 100, 0};

enum class GpuFault {
  kNone,
  kHot,
  kLost,
  kVanished,
  kNeedsReset,
  kEccErrors,
  kRemapPending,
  kPowerBrake,
  kXid,
  kNvlinkDown,
  kPcieNarrow,
  kNoFabric,
  kSlowClock,
  kFlaky,       // It needs a reset for a part of every few minutes.
  kWeakMemory,  // Only active tests find this one and the next.
  kSlowLink
};
enum class HostFault {
  kNone,
  kDriverDown,
  kHung,
  kSilent,
  kHangsUp,
  kPortDown,
  kSlowCable,
  kDiskFull,
  kOldDriver
};

struct Process {
  std::string user;  // Empty for none.
  std::string program;
  int age_seconds = 0;
  int slurm_job = 0;
};

struct Gpu {
  const Model* model = &kA100;
  int load_percent = 0;  // The level around which it moves.
  int memory_used_mib = 0;
  GpuFault fault = GpuFault::kNone;
  Process process = {};
  size_t partitions = 0;  // In MIG mode. The process is on the first.

  bool is_listed() const { return fault != GpuFault::kLost && fault != GpuFault::kVanished; }
};

struct Host {
  std::string name;
  std::vector<Gpu> gpus;
  HostFault fault = HostFault::kNone;
  mutable unsigned port_reads = 0;  // A port that goes down does so after it has been seen up.
  Seconds test_time{};              // How long each active test takes.
  Deadline started = std::chrono::steady_clock::now();

  std::string uuid_of(size_t index) const;
  std::string boot_id() const;
  bool has_amd_cards() const { return gpus.front().model == &kMi210; }
  bool is_server() const { return gpus.front().model->links > 0; }

  // `seconds` moves the load. A request that would hang gives a reply with that status.
  Reply answer(std::string_view request, std::string_view arguments, double seconds) const;
};

inline constexpr int kUptimeSeconds = 12 * 86400;
inline constexpr size_t kSwitches = 4;  // In a server.

std::string address_of(size_t index);
std::string switch_address(size_t number);

inline size_t pid_on(size_t index) {
  return 21000 + index;
}

inline Reply printed(std::string out, int exit_code = 0) {
  return {Reply::Status::kDone, exit_code, std::move(out), ""};
}

}  // namespace gpusonde::simulator
