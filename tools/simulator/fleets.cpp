#include "simulator/fleets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/host_range.hpp"
#include "base/text.hpp"

namespace gpusonde::simulator {
namespace {

constexpr int kHour = 3600;

struct NamedFault {
  std::string_view name;
  GpuFault of_card;
  HostFault of_host;
};

constexpr std::array kFaults{
    NamedFault{"hot", GpuFault::kHot, HostFault::kNone},
    NamedFault{"lost", GpuFault::kLost, HostFault::kNone},
    NamedFault{"vanished", GpuFault::kVanished, HostFault::kNone},
    NamedFault{"needs-reset", GpuFault::kNeedsReset, HostFault::kNone},
    NamedFault{"ecc-errors", GpuFault::kEccErrors, HostFault::kNone},
    NamedFault{"remap-pending", GpuFault::kRemapPending, HostFault::kNone},
    NamedFault{"power-brake", GpuFault::kPowerBrake, HostFault::kNone},
    NamedFault{"xid", GpuFault::kXid, HostFault::kNone},
    NamedFault{"nvlink-down", GpuFault::kNvlinkDown, HostFault::kNone},
    NamedFault{"pcie-narrow", GpuFault::kPcieNarrow, HostFault::kNone},
    NamedFault{"no-fabric", GpuFault::kNoFabric, HostFault::kNone},
    NamedFault{"slow-clock", GpuFault::kSlowClock, HostFault::kNone},
    NamedFault{"flaky", GpuFault::kFlaky, HostFault::kNone},
    NamedFault{"weak-memory", GpuFault::kWeakMemory, HostFault::kNone},
    NamedFault{"slow-link", GpuFault::kSlowLink, HostFault::kNone},
    NamedFault{"slow-cable", GpuFault::kNone, HostFault::kSlowCable},
    NamedFault{"port-down", GpuFault::kNone, HostFault::kPortDown},
    NamedFault{"disk-full", GpuFault::kNone, HostFault::kDiskFull},
    NamedFault{"old-driver", GpuFault::kNone, HostFault::kOldDriver},
    NamedFault{"driver-down", GpuFault::kNone, HostFault::kDriverDown},
    NamedFault{"hung", GpuFault::kNone, HostFault::kHung},
    NamedFault{"silent", GpuFault::kNone, HostFault::kSilent},
    NamedFault{"hangs-up", GpuFault::kNone, HostFault::kHangsUp},
};

}  // namespace

std::vector<Host> small_lab() {
  const Gpu spare{&kRtx4090, 0, 2};
  const Gpu desktop{&kRtx4090, 0, 612};
  const Gpu training{&kA100, 94, 71300, GpuFault::kNone, {"user1", "python3", 31 * kHour, 4812}};
  Gpu cut_off = training;
  cut_off.fault = GpuFault::kNvlinkDown;
  return {
      {"ws01", {desktop, spare}},
      {"ws02",
       {{&kRtx4090, 88, 21800, GpuFault::kNone, {"user2", "python3", 5 * kHour}},
        {&kRtx4090, 97, 22950, GpuFault::kHot, {"user2", "python3", 5 * kHour}}}},
      {"ws03",
       {{&kRtx4090, 0, 23100, GpuFault::kNone, {"user3", "ipykernel", 220 * kHour}},
        {&kRtx4090, 55, 9400, GpuFault::kNone, {"user4", "blender", kHour / 2}}}},
      {"ws04", {desktop, {&kRtx4090, 0, 0, GpuFault::kLost}}},
      {"server1", {training, cut_off, {&kA100, 0, 4, GpuFault::kRemapPending}, {&kA100, 0, 4}}},
  };
}

std::vector<Host> cluster(size_t size) {
  std::vector<Host> hosts(size);
  for (size_t n = 0; n < size; ++n) {
    hosts[n].name = fmt::format("sim{:05}", n + 1);
    const auto number = static_cast<int>(n);
    const Gpu working{&kH100,
                      60 + number % 35,
                      40000 + number % 40 * 1000,
                      GpuFault::kNone,
                      {fmt::format("user{}", n % 17 + 1), "python3", (number % 50 + 1) * kHour,
                       1000 + number / 4}};
    hosts[n].gpus.assign(8, n % 5 == 4 ? Gpu{&kH100, 0, 4} : working);
  }
  return hosts;
}

void add_mixed_hosts(std::vector<Host>& hosts) {
  const Gpu serving{&kMi210, 81, 58200, GpuFault::kNone, {"user5", "vllm", 70 * kHour}};
  hosts.push_back({"amd1", {serving, serving, {&kMi210, 0, 11}, {&kMi210, 0, 11}}});
  hosts.push_back({"mig1",
                   {{&kA100Pcie, 20, 9100, GpuFault::kNone, {"user6", "jupyter", 3 * kHour}, 3},
                    {&kA100Pcie, 0, 4}}});
  hosts.push_back({"spark1", {{&kGb10}}});
}

std::vector<Host> department() {
  std::vector<Host> hosts = cluster(15);
  for (size_t n = 0; n < hosts.size(); ++n) {
    hosts[n].name = fmt::format("gpu{:02}", n + 1);
    for (size_t card = 0; card < hosts[n].gpus.size(); ++card) {
      Gpu& gpu = hosts[n].gpus[card];
      if (n % 3 == 1 && card >= 2 + n % 5) gpu = {&kH100, 0, 4};
      if (n % 7 == 5 && card < 2) gpu.load_percent = 0;
    }
  }
  hosts[2].gpus[5].fault = GpuFault::kXid;
  hosts[9].gpus.back().fault = GpuFault::kFlaky;
  hosts[9].test_time = Seconds(4);
  hosts[11].fault = HostFault::kHangsUp;
  for (Host& host : small_lab()) hosts.push_back(std::move(host));
  add_mixed_hosts(hosts);
  return hosts;
}

std::vector<std::string> fault_names() {
  std::vector<std::string> names;
  names.reserve(kFaults.size());
  for (const NamedFault& fault : kFaults) names.emplace_back(fault.name);
  return names;
}

void inject(std::vector<Host>& hosts, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  const auto* fault = std::find_if(kFaults.begin(), kFaults.end(), [&](const NamedFault& one) {
    return one.name == assignment.substr(equals + 1);
  });
  if (equals == std::string::npos || fault == kFaults.end()) {
    throw UserError("--fault needs HOSTS=FAULT, with one of " + joined(fault_names(), ", ") + ".");
  }
  const std::vector<std::string> listed = expand_hosts(assignment.substr(0, equals));
  std::set<std::string> names(listed.begin(), listed.end());
  for (Host& host : hosts) {
    if (names.erase(host.name) == 0) continue;
    host.gpus.back().fault = fault->of_card;
    host.fault = fault->of_host;
  }
  if (!names.empty()) {
    throw UserError("There is no simulated host " + in_quotes(*names.begin()) + ". The first is " +
                    hosts.front().name + ".");
  }
}

}  // namespace gpusonde::simulator
