#include "support/recordings.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpusonde::test {
namespace {

Words cells_of(std::string_view line) {
  Words cells;
  for (size_t start = 0; start <= line.size();) {
    const size_t end = std::min(line.find(',', start), line.size());
    cells.emplace_back(trimmed(line.substr(start, end - start)));
    start = end + 1;
  }
  return cells;
}

Fields sample_of(std::string_view head, std::string_view values) {
  const Words names = cells_of(head);
  const Words cells = cells_of(values);
  EXPECT_EQ(names.size(), cells.size());
  Fields sample;
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t unit = names[i].find(" [");
    const bool has_unit = unit != std::string::npos && !cells[i].starts_with('[');
    sample[names[i].substr(0, unit)] = has_unit ? cells[i].substr(0, cells[i].find(' ')) : cells[i];
  }
  return sample;
}

// A field, and how its path ends in -q and in XML.
constexpr std::string_view kPaths = R"(
name | /Product Name | /product_name
uuid | /GPU UUID | /uuid
serial | /Serial Number | /serial
pci.bus_id | PCI/Bus Id | /pci_bus_id
vbios_version | /VBIOS Version | /vbios_version
platform.chassis_serial_number | /Chassis Serial Number | /chassis_serial_number
persistence_mode | /Persistence Mode | /persistence_mode
compute_mode | /Compute Mode | /compute_mode
mig.mode.current | MIG Mode/Current | /current_mig
gpu_recovery_action | /GPU Recovery Action | /gpu_recovery_action
reset_status.reset_required | /Reset Required | /reset_required
reset_status.drain_and_reset_recommended | /Drain and Reset Recommended | /drain_and_reset_recommended
pcie.link.gen.current | PCIe Generation/Current | /current_link_gen
pcie.link.gen.max | PCIe Generation/Max | /max_link_gen
pcie.link.width.current | Link Width/Current | /current_link_width
pcie.link.width.max | Link Width/Max | /max_link_width
fan.speed | /Fan Speed | /fan_speed
pstate | /Performance State | /performance_state
clocks_event_reasons.hw_slowdown | Reasons/HW Slowdown | reason_hw_slowdown
clocks_event_reasons.hw_thermal_slowdown | /HW Thermal Slowdown | reason_hw_thermal_slowdown
clocks_event_reasons.hw_power_brake_slowdown | /HW Power Brake Slowdown | reason_hw_power_brake_slowdown
clocks_event_reasons.sw_thermal_slowdown | Reasons/SW Thermal Slowdown | reason_sw_thermal_slowdown
clocks_event_reasons_counters.sw_power_cap | - | counters_sw_power_cap
clocks_event_reasons_counters.sw_thermal_slowdown | - | counters_sw_therm_slowdown
clocks_event_reasons_counters.hw_thermal_slowdown | - | counters_hw_therm_slowdown
clocks_event_reasons_counters.hw_power_brake_slowdown | - | counters_hw_power_brake
memory.total | FB Memory Usage/Total | fb_memory_usage/total
memory.used | FB Memory Usage/Used | fb_memory_usage/used
utilization.gpu | Utilization/Gpu | /gpu_util
ecc.errors.uncorrected.volatile.total | Volatile/DRAM Uncorrectable | volatile/dram_uncorrectable
ecc.errors.corrected.aggregate.total | Aggregate/DRAM Correctable | aggregate/dram_correctable
ecc.errors.uncorrected.aggregate.sram.thresholdExceeded | /SRAM Threshold Exceeded | /sram_threshold_exceeded
retired_pages.single_bit_ecc.count | Retired Pages/Single Bit ECC | single_bit_retirement/retired_count
retired_pages.double_bit.count | Retired Pages/Double Bit ECC | double_bit_retirement/retired_count
retired_pages.pending | /Pending Page Blacklist | /pending_retirement
remapped_rows.correctable | Remapped Rows/Correctable Error | /remapped_row_corr
remapped_rows.uncorrectable | Remapped Rows/Uncorrectable Error | /remapped_row_unc
remapped_rows.pending | Remapped Rows/Pending | /remapped_row_pending
remapped_rows.failure | /Remapping Failure Occurred | /remapped_row_failure
temperature.gpu | /GPU Current Temp | /gpu_temp
temperature.gpu.tlimit | /GPU T.Limit Temp | /gpu_temp_tlimit
temperature.memory | /Memory Current Temp | /memory_temp
power.draw | GPU Power Readings/Power Draw | gpu_power_readings/instant_power_draw
fabric.state | Fabric/State | fabric/state
fabric.status | Fabric/Status | fabric/status
fabric.health.summary | Health/Summary | health/summary
fabric.health.bandwidth | Health/Bandwidth | health/bandwidth
fabric.health.route_unhealthy | - | health/route_unhealthy
GPU Slowdown Temp | /GPU Slowdown Temp | /gpu_temp_slow_threshold
GPU Slowdown T.Limit Temp | /GPU Slowdown T.Limit Temp | /gpu_temp_slow_tlimit_threshold
)";

// Both forms show their nesting by indentation. Each card gives its values by path.
std::vector<Fields> leaves_of(const std::string& text) {
  std::vector<Fields> cards;
  std::vector<std::pair<size_t, std::string>> parents;
  for (const std::string_view whole : lines_of(text)) {
    const std::string_view line = trimmed(whole);
    if (whole.starts_with("GPU 0") || line.starts_with("<gpu id")) cards.emplace_back();
    if (cards.empty() || line.empty() || line.starts_with("</")) continue;
    const size_t depth = whole.find_first_not_of(" \t");
    while (!parents.empty() && parents.back().first >= depth) parents.pop_back();
    const bool is_xml = line.starts_with('<');
    const size_t end = std::min(is_xml ? line.find('>') : line.find(" : "), line.size());
    const std::string name(trimmed(line.substr(is_xml ? 1 : 0, end - (is_xml ? 1 : 0))));
    const std::string path = (parents.empty() ? "" : parents.back().second) + "/" + name;
    const std::string_view rest = line.substr(std::min(end + (is_xml ? 1 : 3), line.size()));
    if (!rest.empty()) cards.back()[path] = rest.substr(0, rest.find("</"));
    parents.emplace_back(depth, path);
  }
  return cards;
}

// As a query with `nounits` prints it.
std::string as_cell(std::string value) {
  if (value == "N/A" || value == "GPU is lost" || value.starts_with("Requested"))
    return "[" + value + "]";
  for (const std::string_view unit : {" MiB", " C", " W", " %", " us", "x"}) {
    const std::string_view number = std::string_view(value).substr(0, value.size() - unit.size());
    if (value.ends_with(unit) && parse_number(number)) return std::string(number);
  }
  return value;
}

}  // namespace

std::string recording(const std::filesystem::path& path) {
  return read_file(kCorpus / path, "the recording", 1U << 24U);
}

std::string Capture::output_of(const std::string& arguments, size_t state) const {
  const std::string head = "# $ nvidia-smi " + arguments + "\n";
  const size_t at = state == 0 ? text.find(head) : text.rfind(head);
  if (at == std::string::npos) return {};
  const size_t start = text.find('\n', at + head.size()) + 1;
  return text.substr(start, text.find("\n####", start) - start);
}

Capture read_capture(const std::filesystem::path& path) {
  Capture capture;
  const std::string& text = capture.text = recording(path);
  const size_t help = text.find("List of valid properties to query for the switch \"--query-gpu");
  capture.help = text.substr(help, text.find("\n####", help) - help);
  const std::vector<std::string_view> lines = lines_of(text);
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].starts_with("timestamp, driver_version") ||
        lines[i].starts_with("timestamp, kmd")) {
      capture.samples.push_back(sample_of(lines[i], lines[i + 1]));
    }
  }
  return capture;
}

Report read_report(const std::filesystem::path& path) {
  Report report;
  for (const Fields& leaves : leaves_of(recording(path))) {
    Fields card{{"index", std::to_string(report.cards.size())},
                {"power.draw", "[N/A]"},
                {"ecc.errors.uncorrected.volatile.total", "[N/A]"}};
    std::string limits;
    for (const std::string& row : split(kPaths, "\n")) {
      const Words names = split(row, "|");
      const auto leaf = std::find_if(leaves.begin(), leaves.end(), [&](const auto& one) {
        return one.first.ends_with(names[1]) || one.first.ends_with(names[2]);
      });
      if (leaf == leaves.end()) continue;
      if (names[0].starts_with("GPU "))
        limits += "        " + names[0] + " : " + leaf->second + "\n";
      if (!names[0].starts_with("GPU ")) card[names[0]] = as_cell(leaf->second);
    }
    report.temperatures += "GPU " + card["pci.bus_id"] + "\n" + limits;
    report.cards.push_back(std::move(card));
  }
  return report;
}

}  // namespace gpusonde::test
