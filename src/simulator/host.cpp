#include "simulator/host.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/text.hpp"

namespace gpusonde::simulator {
namespace {

constexpr std::string_view kHelp =
    "\"index\"\n\"uuid\" or \"gpu_uuid\"\n\"name\" or \"gpu_name\"\n\"utilization.gpu\"\n"
    "\"memory.used\"\n\"memory.total\"\n\"temperature.gpu\"\n\"power.draw\"\n"
    "\"clocks_event_reasons.hw_slowdown\" or \"clocks_throttle_reasons.hw_slowdown\"\n"
    "\"ecc.errors.uncorrected.volatile.total\"\n";

std::string uuid_from(const std::string& seed) {
  const uint64_t high = stable_hash(seed) * 0x9E3779B97F4A7C15;
  const uint64_t low = stable_hash(seed + "+") * 0x9E3779B97F4A7C15;
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xFFFFU,
                     high & 0xFFFFU, low >> 48U, low & 0xFFFFFFFFFFFFU);
}

std::string address_of(size_t index) {
  return fmt::format("0000:{:02x}:00.0", 0x17 + 0x10 * index);
}

Reply printed(std::string out, int exit_code = 0) {
  return {Reply::Status::kDone, exit_code, std::move(out), ""};
}

std::string row_of(const Host& host, size_t index, double seconds) {
  const Gpu& gpu = host.gpus[index];
  const std::string head = fmt::format("{}, {}, {}, ", index, host.uuid_of(index), gpu.model->name);
  if (gpu.fault == GpuFault::kNeedsReset) {
    return head + fmt::format("[N/A], [N/A], {}, [GPU requires reset], [N/A], [N/A], [N/A]\n",
                              gpu.model->memory_mib);
  }
  const auto phase = static_cast<double>(stable_hash(head) % 628) / 100;
  const double swing = gpu.load_percent == 0 ? 0 : 9 * std::sin(seconds / 3 + phase);
  const double load = std::clamp(gpu.load_percent + swing, 0.0, 100.0);
  const double temperature = gpu.fault == GpuFault::kHot ? 86 + swing / 9 : 31 + phase + 0.4 * load;
  const char* ecc_errors = gpu.fault == GpuFault::kEccErrors ? "2" : "0";
  return head + fmt::format("{:.0f}, {}, {}, {:.0f}, {:.2f}, Not Active, {}\n", load,
                            gpu.memory_used_mib, gpu.model->memory_mib, temperature,
                            gpu.model->power_limit_watts * (0.1 + 0.0085 * load) + phase,
                            gpu.model->has_ecc ? ecc_errors : "[N/A]");
}

Reply query(const Host& host, double seconds) {
  Reply reply = printed("");
  for (size_t index = 0; index < host.gpus.size(); ++index) {
    if (host.gpus[index].fault == GpuFault::kLost) {
      reply.out +=
          fmt::format("Unable to determine the device handle for GPU{}: {}: Unknown Error\n", index,
                      address_of(index));
    } else if (host.gpus[index].fault != GpuFault::kVanished) {
      reply.out += row_of(host, index, seconds);
    }
  }
  return reply.out.empty() ? printed("No devices were found\n", 6) : reply;
}

// As nvidia-smi lists them, or as ps does.
Reply processes(const Host& host, bool from_ps) {
  Reply reply = printed("");
  for (size_t index = 0; index < host.gpus.size(); ++index) {
    const Gpu& gpu = host.gpus[index];
    const Process& process = gpu.process;
    if (process.user.empty() || gpu.fault == GpuFault::kLost || gpu.fault == GpuFault::kVanished)
      continue;
    const size_t pid = 21000 + index;
    const std::string cgroup =
        process.slurm_job == 0
            ? "/user.slice"
            : fmt::format("/system.slice/slurmstepd.scope/job_{}", process.slurm_job);
    reply.out +=
        from_ps ? fmt::format("{} {} {} 0::{}\n", pid, process.age_seconds, process.user, cgroup)
                : fmt::format("{}, {}, {}, {}\n", host.uuid_of(index), pid,
                              gpu.memory_used_mib - 10, process.program);
  }
  return reply;
}

Reply driver_cards(const Host& host) {
  Reply reply = printed("");
  for (size_t index = 0; index < host.gpus.size(); ++index) {
    reply.out += fmt::format("/proc/driver/nvidia/gpus/{}/information:GPU UUID: \t {}\n",
                             address_of(index), host.uuid_of(index));
  }
  return reply;
}

}  // namespace

std::string Host::uuid_of(size_t index) const {
  return "GPU-" + uuid_from(fmt::format("{} {}", index, name));
}

std::string Host::boot_id() const {
  return uuid_from(name);
}

Reply Host::answer(std::string_view request, double seconds) const {
  if (request == "nvidia.cgroup") return printed("/proc/self/cgroup:0::/user.slice\n");
  if (request == "nvidia.cards") return driver_cards(*this);
  if (request == "nvidia.owners") return processes(*this, true);
  if (request == "runner.process") return printed("", 1);
  if (fault == HostFault::kHung) return {Reply::Status::kHung, 0, "", ""};
  if (fault == HostFault::kDriverDown) {
    return printed(
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", 9);
  }
  if (request == "nvidia.help") return printed(std::string(kHelp));
  if (request == "nvidia.query") return query(*this, seconds);
  if (request == "nvidia.apps") return processes(*this, false);
  if (request == "nvidia.list") return printed("");
  return {Reply::Status::kRefused, 0, "", ""};
}

}  // namespace gpusonde::simulator
