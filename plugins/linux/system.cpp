// Load, memory and CPU as the instance "host", and each network interface as "net/NAME".
#include <algorithm>
#include <map>
#include <vector>

#include "collectors.hpp"

namespace linux_host {
namespace {

constexpr std::array kTemplates{
    files("linux.system", "/proc/loadavg /proc/meminfo /proc/stat /proc/net/dev",
          "loadavg: :Mem :cpu dev:"),
    files("linux.system-more", "/proc/meminfo /proc/stat", ":Dirty: :Writeback: stat:proc"),
};

enum Column : size_t {
  kLoad1,
  kLoad5,
  kLoad15,
  kCpus,
  kCpuBusy,
  kCpuWaiting,
  kCpuIdle,
  kMemoryTotal,
  kMemoryAvailable,
  kMemoryUsedPercent,
  kUptime,
  kReceived,
  kSent,
  kNetworkErrors,
  kNetworkDrops,
  kDirty,
  kWriteback,
  kThreads,
  kRunning,
  kBlocked,
  kStarted,
  kColumnCount
};

constexpr auto kGauge = GPUSONDE_OUTPUT_GAUGE;
constexpr auto kCounter = GPUSONDE_OUTPUT_COUNTER;
constexpr std::array<gpusonde_output, kColumnCount> kOutputs{
    output("load-1", "Load over 1 minute", nullptr, kGauge, "load"),
    output("load-5", "Load over 5 minutes", nullptr, kGauge, nullptr),
    output("load-15", "Load over 15 minutes", nullptr, kGauge, nullptr),
    output("cpus", "CPUs", nullptr, kGauge, nullptr),
    output("cpu-busy", "CPU time at work", "s", kCounter, "cpu",
           "Its rate is the number of CPUs in use"),
    output("cpu-waiting", "CPU time waiting for I/O", "s", kCounter, nullptr),
    output("cpu-idle", "CPU time idle", "s", kCounter, nullptr),
    output("ram-total", "Total RAM", "MiB", kGauge, nullptr),
    output("ram-available", "Available RAM", "MiB", kGauge, nullptr),
    output("ram-used-percent", "Used RAM", "%", kGauge, "ram",
           "The share of the RAM that is not available"),
    output("uptime", "Uptime", "s", kGauge, nullptr),
    output("received", "Received", "B", kCounter, "in",
           "Per network interface, as are sent, network-errors and network-drops"),
    output("sent", "Sent", "B", kCounter, "out"),
    output("network-errors", "Bad packets", nullptr, kCounter, nullptr, "In both directions"),
    output("network-drops", "Dropped packets", nullptr, kCounter, nullptr, "In both directions"),
    output("dirty", "Dirty pages", "MiB", kGauge, nullptr,
           "Data that waits to be written to a disk"),
    output("writeback", "Pages being written", "MiB", kGauge, nullptr),
    output("threads", "Processes and threads", nullptr, kGauge, nullptr),
    output("processes-running", "Runnable processes", nullptr, kGauge, nullptr),
    output("processes-blocked", "Processes waiting for I/O", nullptr, kGauge, nullptr),
    output("processes-started", "Processes started", nullptr, kCounter, nullptr),
};

constexpr size_t kMostInterfaces = 256;
constexpr double kTicksPerSecond = 100;  // USER_HZ, on every machine that takes an NVIDIA card.

using Values = std::array<std::optional<double>, kColumnCount>;

// As many as there are, up to the first word that is none.
std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  while (numbers.size() < 16) {
    const auto value = finite_number(take_word(text));
    if (!value || *value < 0) break;
    numbers.push_back(*value);
  }
  return numbers;
}

// user, nice, system, idle, iowait, irq, softirq: see proc(5).
void add_stat(std::string_view line, Values& host) {
  const std::string_view name = take_word(line);
  if (name.starts_with("proc")) {
    const auto count = finite_number(take_word(line));
    if (name == "procs_running") host[kRunning] = count;
    if (name == "procs_blocked") host[kBlocked] = count;
    if (name == "processes") host[kStarted] = count;
  } else if (name != "cpu") {
    host[kCpus] = host[kCpus].value_or(0) + 1;
  } else if (const std::vector<double> ticks = numbers_in(line); ticks.size() >= 7) {
    host[kCpuBusy] = (ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6]) / kTicksPerSecond;
    host[kCpuIdle] = ticks[3] / kTicksPerSecond;
    host[kCpuWaiting] = ticks[4] / kTicksPerSecond;
  }
}

void add_memory(std::string_view line, Values& host) {
  const std::string_view name = take_until(line, ':');
  const std::vector<double> kibibytes = numbers_in(line);
  if (kibibytes.empty()) return;
  if (name == "MemTotal") host[kMemoryTotal] = std::floor(kibibytes[0] / 1024);
  if (name == "MemAvailable") host[kMemoryAvailable] = std::floor(kibibytes[0] / 1024);
  if (name == "Dirty") host[kDirty] = std::floor(kibibytes[0] / 1024);
  if (name == "Writeback") host[kWriteback] = std::floor(kibibytes[0] / 1024);
}

// Loopback and the host's ends of containers' links come and go, and only repeat other traffic.
void add_interface(std::string_view line, std::map<std::string, Values>& interfaces) {
  const std::string_view name = take_until(line, ':');
  const std::vector<double> counts = numbers_in(line);
  const bool is_inner = name == "lo" || name.starts_with("veth") || name.starts_with("cali") ||
                        name.starts_with("lxc");
  const bool is_name = name.size() <= 16 && std::all_of(name.begin(), name.end(),
                                                        [](char c) { return c > ' ' && c <= '~'; });
  if (counts.size() < 12 || is_inner || !is_name || interfaces.size() == kMostInterfaces) return;
  Values& values = interfaces["net/" + std::string(name)];
  values[kReceived] = counts[0];
  values[kSent] = counts[8];
  values[kNetworkErrors] = counts[2] + counts[10];
  values[kNetworkDrops] = counts[3] + counts[11];
}

void record(const Step& step, const std::string& instance, const Values& values) {
  std::array<gpusonde_cell, kColumnCount> cells{};
  std::transform(values.begin(), values.end(), cells.begin(), number_if_any);
  step.record(instance, instance, instance, cells);
}

void collect(const Step& step) {
  const auto reply = step.ask(kTemplates[0].id);
  const auto more = step.ask(kTemplates[1].id);  // An older key line refuses it.
  if (!reply || !more) return;
  if (!reply->done()) return step.fail(*reply);
  Values host;
  std::map<std::string, Values> interfaces;
  const std::string text = std::string(reply->out).append("\n").append(more->out);
  for (std::string_view lines = text; !lines.empty();) {
    std::string_view line = take_until(lines, '\n');
    const std::string_view path = take_until(line, ':');
    if (path.ends_with("/stat")) add_stat(line, host);
    if (path.ends_with("/meminfo")) add_memory(line, host);
    if (path.ends_with("/dev")) add_interface(line, interfaces);
    if (const std::vector<double> loads = numbers_in(line);
        path.ends_with("/loadavg") && loads.size() >= 3) {
      std::copy_n(loads.begin(), 3, host.begin() + kLoad1);
      line = after(line, "/");
      host[kThreads] = finite_number(take_word(line));
    }
  }
  if (!host[kLoad1] && !host[kCpuBusy] && !host[kMemoryTotal]) {
    return step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
                     "/proc tells nothing of load, memory or CPU. " + excerpt(reply->err));
  }
  if (const double total = host[kMemoryTotal].value_or(0); total > 0 && host[kMemoryAvailable]) {
    host[kMemoryUsedPercent] =
        std::round((1 - host[kMemoryAvailable].value_or(0) / total) * 10000) / 100;
  }
  if (step.uptime_seconds() >= 0) host[kUptime] = std::floor(step.uptime_seconds());
  record(step, GPUSONDE_HOST_INSTANCE, host);
  for (const auto& [name, values] : interfaces) record(step, name, values);
}

}  // namespace

gpusonde_collector system_manifest() {
  return collector({.name = "system",
                    .title = "Load, memory, CPU and network of the host",
                    .noun = "system record",
                    .outputs = kOutputs,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .subject = GPUSONDE_SUBJECT_OTHER,
                    .flags = GPUSONDE_IS_ABOUT_HOST});
}

}  // namespace linux_host
