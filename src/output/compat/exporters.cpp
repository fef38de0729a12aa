// The names of dcgm-exporter and nvidia_gpu_exporter, for the dashboards that people already have.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "base/text.hpp"
#include "output/compat/exporters.hpp"

namespace gpusonde::metrics {
namespace {

struct Alias {
  const char* name;
  const char* collector;
  const char* output;
  double factor = 1;
  // For a state: its words, in the order of their numbers.
  const char* states = nullptr;
  bool is_counter = false;
};

constexpr double kMebibyte = 1048576;
constexpr const char* kActive = "not-active active";
constexpr const char* kYes = "no yes";

constexpr std::array kDcgm{
    Alias{"SM_CLOCK", "health", "clock-sm"},
    Alias{"MEM_CLOCK", "health", "clock-memory"},
    Alias{"MEMORY_TEMP", "health", "memory-temperature"},
    Alias{"GPU_TEMP", "gpus", "temperature"},
    Alias{"POWER_USAGE", "gpus", "power"},
    Alias{"GPU_UTIL", "gpus", "utilization"},
    Alias{"MEM_COPY_UTIL", "health", "memory-utilization"},
    Alias{"FB_USED", "gpus", "memory-used"},
    Alias{"FB_FREE", "health", "memory-free"},
    Alias{"FB_TOTAL", "gpus", "memory-total"},
    Alias{"ECC_DBE_VOL_TOTAL", "gpus", "ecc-errors", 1, nullptr, true},
    Alias{"UNCORRECTABLE_REMAPPED_ROWS", "health", "remapped-rows-uncorrectable", 1, nullptr, true},
    Alias{"CORRECTABLE_REMAPPED_ROWS", "health", "remapped-rows-correctable", 1, nullptr, true},
    Alias{"ROW_REMAP_FAILURE", "health", "remap-failed", 1, kYes},
};

constexpr std::array kSmiExporter{
    Alias{"index", "gpus", "index"},
    Alias{"utilization_gpu_ratio", "gpus", "utilization", 0.01},
    Alias{"utilization_memory_ratio", "health", "memory-utilization", 0.01},
    Alias{"memory_used_bytes", "gpus", "memory-used", kMebibyte},
    Alias{"memory_total_bytes", "gpus", "memory-total", kMebibyte},
    Alias{"temperature_gpu", "gpus", "temperature"},
    Alias{"temperature_memory", "health", "memory-temperature"},
    Alias{"fan_speed_ratio", "health", "fan", 0.01},
    Alias{"pstate", "health", "performance-state", 1,
          "p0 p1 p2 p3 p4 p5 p6 p7 p8 p9 p10 p11 p12 p13 p14 p15"},
    Alias{"compute_mode", "health", "compute-mode", 1,
          "default exclusive-thread prohibited exclusive-process"},
    Alias{"fabric_state", "health", "fabric-state", 1,
          "not-supported not-started in-progress completed"},
    Alias{"gpu_recovery_action", "health", "recovery-action", 1,
          "none reset reboot drain-p2p drain-and-reset"},
    Alias{"power_draw_watts", "gpus", "power"},
    Alias{"power_limit_watts", "health", "power-limit"},
    Alias{"enforced_power_limit_watts", "health", "power-limit"},
    Alias{"power_default_limit_watts", "health", "power-limit-default"},
    Alias{"clocks_current_graphics_clock_hz", "health", "clock-graphics", 1e6},
    Alias{"clocks_current_memory_clock_hz", "health", "clock-memory", 1e6},
    Alias{"clocks_current_sm_clock_hz", "health", "clock-sm", 1e6},
    Alias{"clocks_current_video_clock_hz", "health", "clock-video", 1e6},
    Alias{"clocks_max_graphics_clock_hz", "health", "clock-graphics-max", 1e6},
    Alias{"clocks_max_memory_clock_hz", "health", "clock-memory-max", 1e6},
    Alias{"clocks_event_reasons_hw_slowdown", "gpus", "slowdown", 1, kActive},
    Alias{"clocks_event_reasons_gpu_idle", "health", "slowdown-idle", 1, kActive},
    Alias{"clocks_event_reasons_applications_clocks_setting", "health", "slowdown-clocks-setting",
          1, kActive},
    Alias{"clocks_event_reasons_sw_power_cap", "health", "slowdown-power-cap", 1, kActive},
    Alias{"clocks_event_reasons_sw_thermal_slowdown", "health", "slowdown-software-thermal", 1,
          kActive},
    Alias{"clocks_event_reasons_hw_thermal_slowdown", "health", "slowdown-thermal", 1, kActive},
    Alias{"clocks_event_reasons_hw_power_brake_slowdown", "health", "slowdown-power-brake", 1,
          kActive},
    Alias{"clocks_event_reasons_sync_boost", "health", "slowdown-sync-boost", 1, kActive},
    Alias{"ecc_errors_uncorrected_volatile_total", "gpus", "ecc-errors"},
    Alias{"ecc_errors_uncorrected_aggregate_total", "health", "ecc-uncorrected-lifetime"},
    Alias{"remapped_rows_pending", "health", "remap-pending", 1, kYes},
    Alias{"remapped_rows_failure", "health", "remap-failed", 1, kYes},
    Alias{"retired_pages_pending", "health", "retirement-pending", 1, kYes},
};

using Labeller = void (*)(const Result&, std::string_view uuid, Lines&);

std::optional<double> value_of(const Alias& alias, const CellView& cell) {
  if (const auto* number = std::get_if<double>(&cell)) return *number * alias.factor;
  if (alias.states == nullptr || !has_value(cell)) return std::nullopt;
  const std::vector<std::string> states = split(alias.states, " ");
  const auto found = std::find(states.begin(), states.end(), format_cell(cell));
  return found == states.end() ? std::nullopt : std::optional<double>(found - states.begin());
}

HostFamily family_of(const std::string& prefix, const Alias& alias, Labeller add_labels) {
  return {{prefix + alias.name,
           std::string("The output ") + alias.output + " of " + alias.collector, alias.is_counter},
          [&alias, add_labels](const HostView& view, Lines& lines) {
            const Collection* collection = view.result->find(alias.collector);
            if (collection == nullptr) return;
            for (const Record& record : collection->records) {
              const auto value = value_of(alias, record.cell(alias.output));
              if (!value) continue;
              lines.open();
              add_labels(*view.result, record.id(), lines);
              lines.close(*value);
            }
          }};
}

// As nvidia-smi writes it.
std::string bus_id_of(const Result& result, std::string_view uuid) {
  const Cell read_now = result.cell("health", uuid, "pci-address");
  const std::string address = upper_case(
      format_cell(has_value(read_now) ? read_now : result.cell("inventory", uuid, "pci-address")));
  return address.empty() ? ""
                         : std::string(16 - std::min<size_t>(address.size(), 16), '0') + address;
}

void add_dcgm_labels(const Result& result, std::string_view uuid, Lines& lines) {
  const std::string minor = format_cell(result.cell("inventory", uuid, "minor-number"));
  lines.label({"gpu", format_cell(result.cell("gpus", uuid, "index"))});
  lines.label({"UUID", uuid});
  lines.label({"pci_bus_id", bus_id_of(result, uuid)});
  lines.label({"device", minor.empty() ? "" : "nvidia" + minor});
  lines.label({"modelName", format_cell(result.cell("gpus", uuid, "model"))});
  // dcgm-exporter renamed this label in 2026, and dashboards use both.
  lines.label({"Hostname", result.host});
  lines.label({"hostname", result.host});
  lines.label(
      {"DCGM_FI_DRIVER_VERSION", format_cell(result.cell("inventory", kHostInstance, "driver"))});
}

void add_smi_exporter_labels(const Result& result, std::string_view uuid, Lines& lines) {
  lines.label({"host", result.host});
  lines.label({"uuid", lower_case(uuid.starts_with("GPU-") ? uuid.substr(4) : uuid)});
}

void write_smi_exporter_info(const HostView& view, Lines& lines) {
  const Result& result = *view.result;
  const Collection* gpus = result.find("gpus");
  for (size_t i = 0; gpus != nullptr && i < gpus->records.size(); ++i) {
    std::string_view uuid = gpus->records[i].id();
    lines.open();
    add_smi_exporter_labels(result, uuid, lines);
    lines.label({"name", format_cell(result.cell("gpus", uuid, "model"))});
    lines.label({"index", format_cell(result.cell("gpus", uuid, "index"))});
    lines.label({"pci_bus_id", bus_id_of(result, uuid)});
    lines.label({"serial", format_cell(result.cell("health", uuid, "serial"))});
    lines.label({"vbios_version", format_cell(result.cell("inventory", uuid, "vbios"))});
    lines.label({"driver_version", format_cell(result.cell("inventory", kHostInstance, "driver"))});
    lines.close(1);
  }
}

template <bool IsMemory>
void write_smi_exporter_apps(const HostView& view, Lines& lines) {
  const Collection* processes = view.result->find("processes");
  for (size_t i = 0; processes != nullptr && i < processes->records.size(); ++i) {
    const auto cell = [&](const char* output) { return processes->records[i].cell(output); };
    const auto mebibytes = parse_number(format_cell(cell("memory-used")));
    if (IsMemory && !mebibytes) continue;
    lines.open();
    add_smi_exporter_labels(*view.result, format_cell(cell("gpu")), lines);
    lines.label({"pid", format_cell(cell("pid"))});
    lines.label({"process_name", format_cell(cell("program"))});
    lines.close(IsMemory ? mebibytes.value_or(0) * kMebibyte : 1);
  }
}

void write_smi_exporter_apps_success(const HostView& view, Lines& lines) {
  const Collection* processes = view.result->find("processes");
  if (processes == nullptr || processes->outcome() == Outcome::kSkipped) return;
  lines.add({{"host", view.result->host}}, processes->failure ? 0 : 1);
}

// The dashboards show a card without Xid series as a green "None". NaN keeps them from that.
constexpr double kNotKnown = std::numeric_limits<double>::quiet_NaN();

struct XidTotal {
  double events = 0;
  double last_seconds = kNotKnown;  // Since 1970.
};
using XidTotals = std::map<std::string, std::map<std::string, XidTotal>>;  // By UUID, then code.

// "79", "sxid-12028", "reset-required" or "unreadable"
std::string xid_label_of(const Record& record) {
  std::string source = format_cell(record.cell("source"));
  const std::string code = format_cell(record.cell("code"));
  if (code.empty()) return source;
  return source == "xid" ? code : source + "-" + code;
}

// False if the card may have logged an Xid that no record ties to it.
bool is_log_checked_for(const Result& result, const Collection* xids, std::string_view uuid) {
  if (xids == nullptr || xids->failure) return false;
  const auto doubts_card = [&](const Problem& problem) {
    return !problem.subject.is_device() || problem.subject.id == uuid;
  };
  const auto may_be_of_card = [&](const Record& record) {
    if (has_value(record.cell("gpu")) || format_cell(record.cell("source")) == "sxid") return false;
    return !has_value(record.cell("pci-address")) ||
           !has_value(result.cell("health", uuid, "pci-address"));
  };
  return std::none_of(xids->problems.begin(), xids->problems.end(), doubts_card) &&
         std::none_of(xids->records.begin(), xids->records.end(), may_be_of_card);
}

XidTotals xid_totals_of(const Result& result) {
  XidTotals totals;
  const Collection* xids = result.find("xid");
  for (size_t i = 0; xids != nullptr && i < xids->records.size(); ++i) {
    const Record& record = xids->records[i];
    if (!has_value(record.cell("gpu"))) continue;
    // A code can have several records, such as a fatal and a non-fatal one.
    XidTotal& total = totals[format_cell(record.cell("gpu"))][xid_label_of(record)];
    total.events += parse_number(format_cell(record.cell("events"))).value_or(1);
    if (const auto age = parse_number(format_cell(record.cell("age")))) {
      const double read_at = Seconds(xids->time.time_since_epoch()).count();
      total.last_seconds = std::fmax(total.last_seconds, read_at - *age);
    }
  }
  const Collection* gpus = result.find("gpus");
  for (size_t i = 0; gpus != nullptr && i < gpus->records.size(); ++i) {
    const std::string_view uuid = gpus->records[i].id();
    // A card that has an Xid gets no NaN, which would hide its count in a sum.
    if (!is_log_checked_for(result, xids, uuid))
      totals.try_emplace(std::string(uuid),
                         XidTotals::mapped_type{{"unchecked", {kNotKnown, kNotKnown}}});
  }
  return totals;
}

template <double XidTotal::*Value>
void write_smi_exporter_xids(const HostView& view, Lines& lines) {
  for (const auto& [uuid, by_code] : xid_totals_of(*view.result)) {
    for (const auto& [code, total] : by_code) {
      lines.open();
      add_smi_exporter_labels(*view.result, uuid, lines);
      lines.label({"xid", code});
      lines.close(total.*Value);
    }
  }
}

}  // namespace

void add_dcgm_families(Catalog& catalog) {
  for (const Alias& alias : kDcgm)
    catalog.push_back(family_of("DCGM_FI_DEV_", alias, add_dcgm_labels));
}

void add_smi_exporter_families(Catalog& catalog) {
  for (const Alias& alias : kSmiExporter)
    catalog.push_back(family_of("nvidia_smi_", alias, add_smi_exporter_labels));
  catalog.push_back({{"nvidia_smi_gpu_info", "The card's names"}, write_smi_exporter_info});
  catalog.push_back(
      {{"nvidia_smi_compute_app_info", "A process on the card"}, write_smi_exporter_apps<false>});
  catalog.push_back({{"nvidia_smi_compute_app_used_memory_bytes", "The memory of a process"},
                     write_smi_exporter_apps<true>});
  catalog.push_back(
      {{"nvidia_smi_compute_apps_last_collect_success", "1 if the processes could be listed"},
       write_smi_exporter_apps_success});
  catalog.push_back({{"nvidia_smi_xid_errors_total",
                      "The card's Xid events since the boot; NaN if the log is not checked", true},
                     write_smi_exporter_xids<&XidTotal::events>});
  catalog.push_back({{"nvidia_smi_xid_last_timestamp_seconds",
                      "When the card last logged the Xid; NaN if that is not known"},
                     write_smi_exporter_xids<&XidTotal::last_seconds>});
}

}  // namespace gpusonde::metrics
