#include "simulator/readings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"

namespace gpusonde::simulator {
namespace {

struct Moment {
  const Host& host;
  size_t index;
  const Gpu& gpu;
  double load;
  double temperature;
  double power;

  bool has(GpuFault fault) const { return gpu.fault == fault; }
  std::string if_server(const std::string& value) const {
    return gpu.model->has_ecc ? value : "[N/A]";
  }
};

std::string whole(double value) {
  return fmt::format("{:.0f}", value);
}

std::string active_if(bool holds) {
  return holds ? "Active" : "Not Active";
}

using M = const Moment&;
using Fields = std::map<std::string_view, std::string (*)(M)>;

// Those that a card still gives when it needs a reset.
const Fields& identity_fields() {
  static const Fields fields{
      {"index", [](M m) { return std::to_string(m.index); }},
      {"uuid", [](M m) { return m.host.uuid_of(m.index); }},
      {"name", [](M m) { return std::string(m.gpu.model->name); }},
      {"pci.bus_id", [](M m) { return "0000" + address_of(m.index); }},
      {"serial",
       [](M m) {
         return m.if_server(
             fmt::format("165{:010}", stable_hash(m.host.uuid_of(m.index)) % 10'000'000'000));
       }},
      {"vbios_version", [](M) { return std::string("96.00.A5.00.01"); }},
      {"driver_version",
       [](M m) {
         return std::string(m.host.fault == HostFault::kOldDriver ? "570.86.15" : "590.48.01");
       }},
      {"memory.total", [](M m) { return std::to_string(m.gpu.model->memory_mib); }},
      {"gpu_recovery_action",
       [](M m) { return std::string(m.has(GpuFault::kNeedsReset) ? "Reset" : "None"); }},
  };
  return fields;
}

// A desktop card saves power while it is idle; a server card does not.
bool is_awake(M m) {
  return m.load > 0 || m.gpu.model->has_ecc;
}

std::string clock_of(M m) {
  if (m.load == 0) return "345";
  return m.has(GpuFault::kSlowClock) ? "1200" : "1980";
}

const Fields& measured_fields() {
  static const Fields fields{
      {"utilization.gpu", [](M m) { return whole(m.load); }},
      {"utilization.memory", [](M m) { return whole(m.load / 3); }},
      {"memory.used", [](M m) { return std::to_string(m.gpu.memory_used_mib); }},
      {"memory.free",
       [](M m) { return std::to_string(m.gpu.model->memory_mib - m.gpu.memory_used_mib); }},
      {"temperature.gpu", [](M m) { return whole(m.temperature); }},
      {"temperature.memory",
       [](M m) { return m.gpu.model->has_ecc ? whole(m.temperature + 6) : "N/A"; }},
      {"power.draw", [](M m) { return fmt::format("{:.2f}", m.power); }},
      {"enforced.power.limit", [](M m) { return std::to_string(m.gpu.model->power_limit_watts); }},
      {"fan.speed", [](M m) { return m.gpu.model->has_ecc ? "[N/A]" : whole(30 + m.load / 2); }},
      {"pstate", [](M m) { return std::string(is_awake(m) ? "P0" : "P8"); }},
      {"clocks.current.sm", clock_of},
      {"clocks.current.memory", [](M) { return std::string("2619"); }},
      {"clocks_event_reasons.hw_slowdown",
       [](M m) { return active_if(m.has(GpuFault::kPowerBrake)); }},
      {"clocks_event_reasons.hw_power_brake_slowdown",
       [](M m) { return active_if(m.has(GpuFault::kPowerBrake)); }},
      {"clocks_event_reasons.hw_thermal_slowdown", [](M) { return active_if(false); }},
      {"ecc.errors.uncorrected.volatile.total",
       [](M m) { return m.if_server(m.has(GpuFault::kEccErrors) ? "2" : "0"); }},
      {"remapped_rows.uncorrectable",
       [](M m) { return m.if_server(m.has(GpuFault::kRemapPending) ? "1" : "0"); }},
      {"remapped_rows.pending",
       [](M m) { return m.if_server(m.has(GpuFault::kRemapPending) ? "Yes" : "No"); }},
      {"remapped_rows.failure", [](M m) { return m.if_server("No"); }},
      {"pcie.link.gen.gpucurrent", [](M m) { return std::string(is_awake(m) ? "4" : "1"); }},
      {"pcie.link.gen.max", [](M) { return std::string("4"); }},
      {"pcie.link.width.current",
       [](M m) { return std::string(m.has(GpuFault::kPcieNarrow) ? "8" : "16"); }},
      {"pcie.link.width.max", [](M) { return std::string("16"); }},
      {"ecc.mode.current", [](M m) { return m.if_server("Enabled"); }},
      {"mig.mode.current",
       [](M m) { return m.if_server(m.gpu.partitions > 0 ? "Enabled" : "Disabled"); }},
      {"fabric.state",
       [](M m) {
         // Cards before Hopper register with no fabric.
         if (m.has(GpuFault::kNoFabric)) return std::string("In Progress");
         return std::string(m.gpu.model->links > kA100.links ? "Completed" : "N/A");
       }},
  };
  return fields;
}

std::string cell_of(const Moment& moment, std::string_view field) {
  if ((moment.gpu.partitions > 0 && field.starts_with("utilization.")) ||
      (moment.gpu.model == &kGb10 && field.starts_with("memory.")))
    return "[N/A]";
  if (const auto found = identity_fields().find(field); found != identity_fields().end())
    return found->second(moment);
  if (moment.has(GpuFault::kNeedsReset))
    return field == "temperature.gpu" ? "[GPU requires reset]" : "[N/A]";
  const auto found = measured_fields().find(field);
  return found == measured_fields().end() ? "[N/A]" : found->second(moment);
}

}  // namespace

std::string help_text() {
  std::string text;
  for (const Fields* fields : {&identity_fields(), &measured_fields()}) {
    for (const auto& [name, unused] : *fields) text += fmt::format("\"{}\"\n", name);
  }
  return text;
}

std::string row_of(const Host& host, size_t index, std::string_view fields, double seconds) {
  const Gpu& gpu = host.gpus[index];
  const auto phase = static_cast<double>((stable_hash(host.name) + index * 97) % 628) / 100;
  const double swing = gpu.load_percent == 0 ? 0 : 9 * std::sin(seconds / 3 + phase);
  // The others of its job wait for a slow card, and it never does.
  const bool is_behind = gpu.fault == GpuFault::kSlowClock && gpu.load_percent > 0;
  const double load = is_behind ? 100 : std::clamp(gpu.load_percent + swing, 0.0, 100.0);
  const Moment moment{
      host,
      index,
      gpu,
      load,
      gpu.fault == GpuFault::kHot ? 86 + swing / 9 : 31 + phase + 0.4 * load,
      gpu.model->power_limit_watts * (0.1 + (is_behind ? 0.005 : 0.0085) * load) + phase};
  std::string row;
  while (!fields.empty()) {
    const std::string_view field = fields.substr(0, fields.find(','));
    fields.remove_prefix(std::min(field.size() + 1, fields.size()));
    row.append(cell_of(moment, field)).append(fields.empty() ? "\n" : ", ");
  }
  return row;
}

}  // namespace gpusonde::simulator
