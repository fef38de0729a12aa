#include "simulator/amd.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace gpusonde::simulator {
namespace {

std::string amd_lines(const Host& host, size_t index, std::string_view request, double seconds) {
  const Gpu& gpu = host.gpus[index];
  const std::string folder = "/sys/bus/pci/drivers/amdgpu/" + address_of(index);
  const size_t gpu_id = 4000 + index;
  const double load =
      gpu.load_percent * (0.95 + 0.05 * std::sin(seconds / 3 + static_cast<double>(index)));
  if (request == "amd.bus")
    return folder + "/modalias:pci:v00001002d0000740Fsv00001002sd00000C34bc03sc80i00\n";
  if (request == "amd.cards") {
    return fmt::format(
        "{0}/unique_id:{1:016x}\n{0}/mem_info_vram_total:{2}\n{0}/mem_info_vram_used:{3}\n", folder,
        stable_hash(host.uuid_of(index)), int64_t{gpu.model->memory_mib} << 20U,
        int64_t{gpu.memory_used_mib} << 20U);
  }
  if (request == "amd.nodes") {
    return fmt::format(
        "{0}/gpu_id:{1}\n{0}/properties:simd_count 416\n{0}/properties:location_id {2}\n",
        fmt::format("/sys/class/kfd/kfd/topology/nodes/{}", index + 1), gpu_id,
        (0x17 + 0x10 * index) << 8U);
  }
  if (request == "amd.sensors") {
    return fmt::format(
        "{0}/gpu_busy_percent:{1:.0f}\n{0}/hwmon/hwmon1/temp1_input:{2:.0f}000\n{0}/hwmon/hwmon1/"
        "temp1_crit:100000\n"
        "{0}/hwmon/hwmon1/power1_average:{3:.0f}000000\n{0}/ras/umc_err_count:ue: {4}\n",
        folder, load, gpu.fault == GpuFault::kHot ? 86 : 36 + 0.35 * load, 42 + 2.5 * load,
        gpu.fault == GpuFault::kEccErrors ? 2 : 0);
  }
  if (gpu.process.user.empty()) return {};
  if (request == "amd.programs") return fmt::format("{} {}\n", pid_on(index), gpu.process.program);
  if (request != "amd.processes") return {};
  return fmt::format("/sys/class/kfd/kfd/proc/{}/vram_{}:{}\n", pid_on(index), gpu_id,
                     int64_t{gpu.memory_used_mib - 10} << 20U);
}

}  // namespace

std::optional<Reply> read_amd(const Host& host, std::string_view request, double seconds) {
  if (!host.has_amd_cards())
    return request == "amd.bus" ? std::optional(printed("")) : std::nullopt;
  if (request == "nvidia.bus") return printed("");
  if (!request.starts_with("amd.") || request == "amd.owners") return std::nullopt;
  std::string out;
  for (size_t index = 0; index < host.gpus.size(); ++index) {
    if (host.gpus[index].is_listed()) out += amd_lines(host, index, request, seconds);
  }
  return printed(out);
}

}  // namespace gpusonde::simulator
