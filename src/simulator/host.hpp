// A made-up GPU machine, which answers the runner's requests as a real one would.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "transport/transport.hpp"

namespace gpusonde::simulator {

struct Model {
  std::string_view name;
  int memory_mib;
  int power_limit_watts;
  bool has_ecc;
};

inline constexpr Model kA100{"NVIDIA A100-SXM4-80GB", 81920, 400, true};
inline constexpr Model kH100{"NVIDIA H100 80GB HBM3", 81559, 700, true};
inline constexpr Model kRtx4090{"NVIDIA GeForce RTX 4090", 24564, 450, false};

enum class GpuFault { kNone, kHot, kLost, kVanished, kNeedsReset, kEccErrors };
enum class HostFault { kNone, kDriverDown, kHung, kSilent, kHangsUp };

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
};

struct Host {
  std::string name;
  std::vector<Gpu> gpus;
  HostFault fault = HostFault::kNone;

  std::string uuid_of(size_t index) const;
  std::string boot_id() const;

  // `seconds` moves the load. A request that would hang gives a reply with that status.
  Reply answer(std::string_view request, double seconds) const;
};

}  // namespace gpusonde::simulator
