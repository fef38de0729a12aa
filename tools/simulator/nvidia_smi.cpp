#include "simulator/nvidia_smi.hpp"

#include <fmt/format.h>

#include "simulator/readings.hpp"

namespace gpusonde::simulator {
namespace {

Reply query(const Host& host, std::string_view fields, double seconds) {
  std::string out;
  for (size_t index = 0; index < host.gpus.size(); ++index) {
    if (host.gpus[index].fault == GpuFault::kLost) {
      out += fmt::format("Unable to determine the device handle for GPU{}: {}: Unknown Error\n",
                         index, address_of(index));
    } else if (host.gpus[index].is_listed()) {
      out += row_of(host, index, fields, seconds);
    }
  }
  return out.empty() ? printed("No devices were found\n", 6) : printed(out);
}

std::string apps(const Host& host, size_t index) {
  const Gpu& gpu = host.gpus[index];
  if (gpu.process.user.empty()) return {};
  return fmt::format("{}, {}, {}, {}\n", host.uuid_of(index), pid_on(index),
                     gpu.memory_used_mib - 10, gpu.process.program);
}

std::string listing(const Host& host, size_t index) {
  return fmt::format("GPU {}: {} (UUID: {})\n", index, host.gpus[index].model->name,
                     host.uuid_of(index));
}

std::string listing_with_partitions(const Host& host, size_t index) {
  std::string out = listing(host, index);
  for (size_t n = 0; n < host.gpus[index].partitions; ++n)
    out += fmt::format("  MIG 2g.20gb Device {}: (UUID: MIG{})\n", n,
                       host.uuid_of(100 + 10 * index + n).substr(3));
  return out;
}

std::string partitions(const Host& host, size_t index) {
  const Gpu& gpu = host.gpus[index];
  std::string out = "GPU 0000" + address_of(index) + "\n";
  for (size_t n = 0; n < gpu.partitions; ++n) {
    out += fmt::format(
        "    MIG Device\n        Index : {0}\n        GPU Instance ID : {0}\n        Compute "
        "Instance ID : 0\n"
        "        Shared FB Memory Usage\n            Total : 19968 MiB\n            Used : {1} "
        "MiB\n",
        n, n == 0 ? gpu.memory_used_mib : 25);
  }
  out += "    GPU UUID : " + host.uuid_of(index) + "\n    Processes\n";
  if (gpu.process.user.empty()) return out;
  return out + fmt::format(
                   "        GPU instance ID : 0\n        Compute instance ID : 0\n        Process "
                   "ID : {}\n",
                   pid_on(index));
}

std::string temperatures(const Host& host, size_t index) {
  return fmt::format("GPU 0000{}\n        GPU Slowdown Temp : {} C\n", address_of(index),
                     host.gpus[index].model->slows_at_celsius);
}

bool is_link_down(const Host& host, size_t index, int link) {
  return host.gpus[index].fault == GpuFault::kNvlinkDown && link == 3;
}

std::string link_state(const Host& host, size_t index, int link) {
  const bool is_down = is_link_down(host, index, link);
  return fmt::format("\t Link {}: {}\n", link, is_down ? "<inactive>" : "26.562 GB/s");
}

std::string link_errors(const Host& host, size_t index, int link) {
  if (is_link_down(host, index, link)) return {};
  return fmt::format(
      "\t Link {0}: Replay Errors: 0\n\t Link {0}: Recovery Errors: 0\n\t Link {0}: CRC Errors: "
      "0\n",
      link);
}

// As the real program does, it skips a link that is down and numbers the later ones anew.
std::string link_end(const Host& host, size_t index, int link) {
  if (is_link_down(host, index, link)) return {};
  const bool has_skipped = link > 3 && is_link_down(host, index, 3);
  const auto number = static_cast<size_t>(link);
  return fmt::format("\t Link {}: Remote Device 0000{}: Link {}\n", has_skipped ? link - 1 : link,
                     switch_address(number % kSwitches), index * 5 + number / kSwitches);
}

template <std::string (*... Lines)(const Host&, size_t, int)>
std::string links(const Host& host, size_t index) {
  const int count = host.gpus[index].model->links;
  std::string out = listing(host, index);
  for (const auto line : {Lines...}) {
    for (int link = 0; link < count; ++link) out += line(host, index, link);
  }
  return count > 0 ? out : out + "Device does not have or support Nvlink\n";
}

Reply for_each_card(const Host& host, std::string (*lines)(const Host&, size_t)) {
  std::string out;
  for (size_t index = 0; index < host.gpus.size(); ++index) {
    if (host.gpus[index].is_listed()) out += lines(host, index);
  }
  return printed(out);
}

Reply matrix(const Host& host, const std::string& cell) {
  std::string head;
  std::string rows;
  for (size_t row = 0; row < host.gpus.size(); ++row) {
    if (!host.gpus[row].is_listed()) continue;
    head += fmt::format("\tGPU{}", row);
    rows += fmt::format("\nGPU{}", row);
    for (size_t column = 0; column < host.gpus.size(); ++column) {
      if (host.gpus[column].is_listed()) rows += "\t" + (column == row ? " X " : cell);
    }
  }
  return printed(head + rows + "\n");
}

}  // namespace

Reply run_nvidia_smi(const Host& host, std::string_view request, std::string_view arguments,
                     double seconds) {
  const int links_each = host.gpus.front().model->links;
  if (request == "nvidia.query") return query(host, arguments, seconds);
  if (request == "nvidia.help") return printed(help_text());
  if (request == "nvidia.apps") return for_each_card(host, apps);
  if (request == "nvidia.list") return for_each_card(host, listing_with_partitions);
  if (request == "nvidia.mig") return for_each_card(host, partitions);
  if (request == "nvidia.table") return printed("+-----------------+\n");
  if (request == "nvidia.report" || request == "nvidia.temperatures")
    return for_each_card(host, temperatures);
  if (request == "nvidia.nvlink") return for_each_card(host, links<link_state, link_errors>);
  if (request == "nvidia.nvlink-ends")
    return for_each_card(host, links<link_state, link_end, link_errors>);
  if (request == "nvidia.links") return for_each_card(host, links<link_state>);
  if (request == "nvidia.link-errors") return for_each_card(host, links<link_errors>);
  if (request == "nvidia.link-ends") return for_each_card(host, links<link_end>);
  if (request == "nvidia.topology")
    return matrix(host, links_each > 0 ? fmt::format("NV{}", links_each) : "PHB");
  if (request == "nvidia.peers") return matrix(host, links_each > 0 ? "OK" : "CNS");
  return {Reply::Status::kRefused, 0, "", ""};
}

}  // namespace gpusonde::simulator
