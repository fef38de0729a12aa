#include "simulator/linux.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gpusonde::simulator {
namespace {

std::string owner(const Host& host, size_t index) {
  const Process& process = host.gpus[index].process;
  if (process.user.empty()) return {};
  const std::string cgroup =
      process.slurm_job == 0
          ? "/user.slice"
          : fmt::format("/system.slice/slurmstepd.scope/job_{}", process.slurm_job);
  return fmt::format("{} {} {} 0::{}\n", pid_on(index), process.age_seconds, process.user, cgroup);
}

std::string information(const Host& host, size_t index) {
  return fmt::format(
      "/proc/driver/nvidia/gpus/{0}/information:GPU UUID: \t {1}\n"
      "/proc/driver/nvidia/gpus/{0}/information:Device Minor: \t {2}\n",
      address_of(index), host.uuid_of(index), index);
}

std::string on_bus(const Host& host, size_t index) {
  std::string lines = fmt::format(
      "/sys/bus/pci/devices/{0}/class:0x030200\n/sys/bus/pci/drivers/nvidia/{0}/vendor:0x10de\n"
      "/sys/bus/pci/drivers/nvidia/{0}/aer_dev_fatal:TOTAL_ERR_FATAL 0\n",
      address_of(index));
  for (size_t n = 0; index == 0 && host.is_server() && n < kSwitches; ++n) {
    lines += fmt::format(
        "/sys/bus/pci/devices/{0}/class:0x068000\n/sys/bus/pci/devices/{0}/vendor:0x10de\n",
        switch_address(n));
  }
  return lines;
}

std::string places(const Host& host, size_t index) {
  return (index == 0 ? "/proc/sys/kernel/hostname:" + host.name + "\n" : "") +
         fmt::format("/sys/bus/pci/drivers/nvidia/{}/numa_node:{}\n", address_of(index), index / 4);
}

std::string logged(const Host& host, size_t index) {
  const auto xid = [&](std::string_view words) {
    return fmt::format("[{}.000000] NVRM: Xid (PCI:{}): {}\n", kUptimeSeconds - 900,
                       address_of(index).substr(0, 10), words);
  };
  const GpuFault fault = host.gpus[index].fault;
  if (fault == GpuFault::kLost) return xid("79, GPU has fallen off the bus.");
  if (fault == GpuFault::kXid)
    return xid("119, pid=4242, name=python3, Timeout waiting for RPC from GSP!");
  return fault == GpuFault::kRemapPending ? xid("63, Row Remapper: New row marked for remapping")
                                          : "";
}

std::string port(const Host& host, size_t index) {
  if (!host.is_server()) return {};
  const bool is_down =
      host.fault == HostFault::kPortDown && index + 1 == host.gpus.size() && host.port_reads++ > 0;
  return fmt::format(
      "{0}state:{1}\n{0}rate:400 Gb/sec (4X "
      "NDR)\n{0}link_layer:InfiniBand\n{0}counters/link_downed:{2}\n",
      fmt::format("/sys/class/infiniband/mlx5_{}/ports/1/", index),
      is_down ? "1: DOWN" : "4: ACTIVE", is_down ? 1 : 0);
}

std::string adapter(const Host& host, size_t index) {
  if (!host.is_server()) return {};
  return fmt::format("/sys/class/infiniband/mlx5_{}/board_id:MT_0000000838\n", index);
}

Reply for_each_slot(const Host& host, std::string (*lines)(const Host&, size_t)) {
  std::string out;
  for (size_t index = 0; index < host.gpus.size(); ++index) out += lines(host, index);
  return printed(out);
}

Reply system(double seconds) {
  return printed(fmt::format(
      "/proc/loadavg:2.05 1.98 1.90 3/812 4242\n/proc/meminfo:MemTotal: 263921664 kB\n"
      "/proc/meminfo:MemAvailable: 198180864 kB\n/proc/stat:cpu  {0:.0f} 0 0 {0:.0f} 0 0 0\n"
      "/proc/net/dev: eth0: {1:.0f} 0 0 0 0 0 0 0 {1:.0f} 0 0 0 0 0 0 0\n",
      seconds * 200, seconds * 1e6));
}

Reply resources(const Host& host) {
  int64_t used_mib = 6000;
  for (const Gpu& gpu : host.gpus) used_mib += gpu.memory_used_mib / 2;
  const int64_t total_mib = host.gpus.size() > 2 ? 1031800 : 122500;
  return printed(fmt::format(
      "/proc/meminfo:MemTotal: {} kB\n/proc/meminfo:MemAvailable: {} kB\n"
      "/proc/self/mountinfo:29 1 259:2 / / rw,relatime shared:1 - ext4 /dev/nvme0n1p2 "
      "rw,errors=remount-ro\n"
      "/proc/self/mountinfo:41 29 9:0 / /scratch rw,noatime shared:52 - xfs /dev/md0 rw,inode64\n",
      total_mib << 10U, (total_mib - used_mib) << 10U));
}

Reply lustre(const Host& host, double seconds) {
  if (!host.is_server()) return printed("");
  return printed(fmt::format(
      "/proc/mounts:10.0.0.1@o2ib:/fast /fast lustre rw 0 0\n"
      "/sys/kernel/debug/lustre/llite/fast-ffff8810/stats:read_bytes {0:.0f} samples [bytes] 4096 "
      "1048576 {1:.0f}\n"
      "{2}state: - [ 1510604508, EVICTED ]\n{2}ost_server_uuid:fast-OST0000_UUID\tFULL\n",
      seconds * 200, seconds * 2e8, "/proc/fs/lustre/osc/fast-OST0000-osc-ffff8810/"));
}

Reply disks(const Host& host) {
  constexpr uint64_t kHundredthKib = 75'000'000;
  const uint64_t percent =
      host.fault == HostFault::kDiskFull ? 98 : 20 + stable_hash(host.name) % 60;
  return printed(fmt::format(
      "Filesystem 1024-blocks Used Available Capacity Mounted on\n"
      "/dev/nvme0n1p2 959786032 88104212 822853752 10% /\n/dev/md0 {} {} {} {}% /scratch\n",
      100 * kHundredthKib, percent * kHundredthKib, (100 - percent) * kHundredthKib, percent));
}

}  // namespace

std::optional<Reply> read_linux(const Host& host, std::string_view request, double seconds) {
  if (request == "nvidia.cgroup") return printed("/proc/self/cgroup:0::/user.slice\n");
  if (request == "nvidia.cards" || request == "nvidia.information")
    return for_each_slot(host, information);
  if (request == "nvidia.daemons") {
    return printed("/proc/1/comm:systemd\n/proc/2/comm:kthreadd\n/proc/900/comm:nv-fabricmanage\n");
  }
  if (request == "nvidia.owners" || request == "amd.owners") return for_each_slot(host, owner);
  if (request == "nvidia.bus") return for_each_slot(host, on_bus);
  if (request == "nvidia.places") return for_each_slot(host, places);
  if (request == "nvidia.dmesg-2" || request == "nvidia.dmesg") return for_each_slot(host, logged);
  if (request == "linux.rdma") return for_each_slot(host, port);
  if (request == "linux.adapters") return for_each_slot(host, adapter);
  if (request == "linux.system") return system(seconds);
  if (request == "linux.system-more") return printed("/proc/meminfo:Dirty: 2048 kB\n");
  if (request == "linux.resources" || request == "nvidia.ram") return resources(host);
  if (request == "linux.lustre") return lustre(host, seconds);
  if (request == "linux.disks") return disks(host);
  if (request == "runner.process" || request == "nvidia.confines") return printed("", 1);
  return std::nullopt;
}

}  // namespace gpusonde::simulator
