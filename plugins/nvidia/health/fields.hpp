// The one table behind the query, the parser and the outputs of `health`.
#pragma once

#include <array>
#include <string_view>

#include "plugin.hpp"

namespace nvidia::health {

// Positions in kFields, and so in a record.
enum Column : size_t {
  kIndex,
  kModel,
  kAddress,
  kSerial,
  kMemoryTemperature,
  kThermalMargin,
  kThermalGradient,
  kFan,
  kClockGraphics,
  kClockSm,
  kClockMemory,
  kClockVideo,
  kClockGraphicsMax,
  kClockMemoryMax,
  kPowerLimit,
  kPowerLimitDefault,
  kPerformanceState,
  kMemoryUtilization,
  kMemoryFree,
  kSlowdownIdle,
  kSlowdownClocksSetting,
  kSlowdownPowerCap,
  kSlowdownSoftwareThermal,
  kSlowdownThermal,
  kSlowdownPowerBrake,
  kSlowdownSyncBoost,
  kPowerCapTime,
  kSoftwareThermalTime,
  kThermalTime,
  kPowerBrakeTime,
  kSyncBoostTime,
  kEccCorrected,
  kEccCorrectedLifetime,
  kEccUncorrectedLifetime,
  kSramThresholdExceeded,
  kRemappedCorrectable,
  kRemappedUncorrectable,
  kRemapPending,
  kRemapFailed,
  kSpareRows,
  kRetiredSingleBit,
  kRetiredDoubleBit,
  kRetirementPending,
  kRecoveryAction,
  kResets,
  kPcieGeneration,
  kPcieGenerationMax,
  kPcieWidth,
  kPcieWidthMax,
  kAerCorrected,
  kAerNonfatal,
  kAerFatal,
  kMigMode,
  kPersistenceMode,
  kComputeMode,
  kFabricState,
  kFabricStatus,
  kFabricHealth,
  kFabricBandwidth,
  kFabricRouteUnhealthy,
  kEccMode,
  kLicence,
  kDriverVersion,
  kVbiosVersion,
  kColumnCount
};

enum class Form { kNumber, kMicroseconds, kText, kWord, kYesOrNo };

struct Field {
  gpusonde_output output;
  std::string_view query_name;  // "NEW|OLD" if it was renamed; empty for an output that is derived.
  Form form = Form::kNumber;
  double least = 0;  // A number outside these two is not a reading.
  double most = 1.9e19;
  std::string_view known_words = {};  // Separated by "|". Empty if no rule depends on the word.
};

constexpr Field one_of(std::string_view words, Field field) {
  field.known_words = words;
  return field;
}

constexpr Field with_role(gpusonde_role role, Field field) {
  field.output.role = role;
  return field;
}

constexpr Field essential(Field field) {
  field.output = plugin::essential(field.output);
  return field;
}

constexpr Field slowing(Field field) {
  field.output.flags |= GPUSONDE_OUTPUT_TELLS_SLOWDOWN;
  return field;
}

inline constexpr std::string_view kActiveOrNot = "active|not-active";
inline constexpr std::string_view kOnOrOff = "enabled|disabled";

constexpr Field gauge(const char* name, const char* label, const char* unit, std::string_view field,
                      const char* brief = nullptr, const char* note = nullptr) {
  return {output(name, label, unit, GPUSONDE_OUTPUT_GAUGE, brief, note), field, Form::kNumber, 0,
          1e8};
}
constexpr Field count(const char* name, const char* label, std::string_view field,
                      const char* note = nullptr) {
  return {output(name, label, nullptr, GPUSONDE_OUTPUT_COUNTER, nullptr, note), field};
}
constexpr Field time_spent(const char* name, const char* label, std::string_view field) {
  return {output(name, label, "s", GPUSONDE_OUTPUT_COUNTER, nullptr), field, Form::kMicroseconds};
}
constexpr Field state(const char* name, const char* label, std::string_view field,
                      const char* note = nullptr, const char* brief = nullptr) {
  return {output(name, label, nullptr, GPUSONDE_OUTPUT_STATE, brief, note), field, Form::kWord};
}
constexpr Field flag(const char* name, const char* label, std::string_view field) {
  return {output(name, label, nullptr, GPUSONDE_OUTPUT_STATE, nullptr, "yes or no"), field,
          Form::kYesOrNo};
}
constexpr Field info(const char* name, const char* label, std::string_view field,
                     Form form = Form::kText) {
  return {output(name, label, nullptr, GPUSONDE_OUTPUT_INFO, nullptr), field, form};
}

inline constexpr std::array<Field, kColumnCount> kFields{{
    with_role(GPUSONDE_ROLE_INDEX, info("index", "Index", "index", Form::kNumber)),
    with_role(GPUSONDE_ROLE_MODEL, info("model", "Model", "name")),
    with_role(GPUSONDE_ROLE_ADDRESS, info("pci-address", "PCI address", "pci.bus_id")),
    with_role(GPUSONDE_ROLE_SERIAL, info("serial", "Serial number", "serial")),
    {plugin::with_role(GPUSONDE_ROLE_MEMORY_TEMPERATURE,
                       output("memory-temperature", "Memory temperature", "°C",
                              GPUSONDE_OUTPUT_GAUGE, "mem_temp")),
     "temperature.memory", Form::kNumber, -100, 250},
    essential(gauge("thermal-margin", "Distance to slowdown", "°C", "", "margin",
                    "Degrees left until the card slows down; lower is hotter")),
    gauge("thermal-gradient", "Memory above the core", "°C", ""),
    with_role(GPUSONDE_ROLE_FAN, gauge("fan", "Fan speed", "%", "fan.speed", "fan")),
    gauge("clock-graphics", "Graphics clock", "MHz", "clocks.current.graphics"),
    with_role(GPUSONDE_ROLE_CLOCK, gauge("clock-sm", "SM clock", "MHz", "clocks.current.sm")),
    essential(gauge("clock-memory", "Memory clock", "MHz", "clocks.current.memory")),
    gauge("clock-video", "Video clock", "MHz", "clocks.current.video"),
    gauge("clock-graphics-max", "Highest graphics clock", "MHz", "clocks.max.graphics"),
    gauge("clock-memory-max", "Highest memory clock", "MHz", "clocks.max.memory"),
    essential(with_role(GPUSONDE_ROLE_POWER_LIMIT,
                        gauge("power-limit", "Power limit", "W", "enforced.power.limit", nullptr,
                              "The limit that the driver enforces now"))),
    gauge("power-limit-default", "Default power limit", "W", "power.default_limit"),
    state("performance-state", "Performance state", "pstate", "From p0, the fastest, to p15",
          "pstate"),
    essential(gauge("memory-utilization", "Memory utilization", "%", "utilization.memory", nullptr,
                    "The share of time in which memory was read or written")),
    gauge("memory-free", "Free memory", "MiB", "memory.free"),
    state("slowdown-idle", "Slowed for being idle",
          "clocks_event_reasons.gpu_idle|clocks_throttle_reasons.gpu_idle",
          "active or not-active, like every slowdown-* output"),
    slowing(state(
        "slowdown-clocks-setting", "Slowed by a clock setting",
        "clocks_event_reasons.applications_clocks_setting|clocks_throttle_reasons.applications_"
        "clocks_setting")),
    slowing(state("slowdown-power-cap", "Slowed by the power limit",
                  "clocks_event_reasons.sw_power_cap|clocks_throttle_reasons.sw_power_cap")),
    one_of(kActiveOrNot,
           slowing(state("slowdown-software-thermal", "Slowed by the driver for heat",
                         "clocks_event_reasons.sw_thermal_slowdown|clocks_throttle_reasons."
                         "sw_thermal_slowdown"))),
    one_of(kActiveOrNot, essential(slowing(state(
                             "slowdown-thermal", "Slowed by the hardware for heat",
                             "clocks_event_reasons.hw_thermal_slowdown|clocks_throttle_reasons."
                             "hw_thermal_slowdown")))),
    one_of(
        kActiveOrNot,
        essential(slowing(state(
            "slowdown-power-brake", "Slowed by the power brake",
            "clocks_event_reasons.hw_power_brake_slowdown|clocks_throttle_reasons.hw_power_brake_"
            "slowdown")))),
    slowing(state("slowdown-sync-boost", "Slowed to match its group",
                  "clocks_event_reasons.sync_boost|clocks_throttle_reasons.sync_boost")),
    time_spent("power-cap-time", "Time slowed by the power limit",
               "clocks_event_reasons_counters.sw_power_cap"),
    time_spent("software-thermal-time", "Time slowed by the driver for heat",
               "clocks_event_reasons_counters.sw_thermal_slowdown"),
    time_spent("thermal-time", "Time slowed by the hardware for heat",
               "clocks_event_reasons_counters.hw_thermal_slowdown"),
    time_spent("power-brake-time", "Time slowed by the power brake",
               "clocks_event_reasons_counters.hw_power_brake_slowdown"),
    time_spent("sync-boost-time", "Time slowed to match its group",
               "clocks_event_reasons_counters.sync_boost"),
    count("ecc-corrected", "Corrected ECC errors", "ecc.errors.corrected.volatile.total",
          "Since the driver was loaded"),
    count("ecc-corrected-lifetime", "Corrected ECC errors ever",
          "ecc.errors.corrected.aggregate.total"),
    count("ecc-uncorrected-lifetime", "Uncorrected ECC errors ever",
          "ecc.errors.uncorrected.aggregate.total"),
    flag("sram-threshold-exceeded", "Too many SRAM errors",
         "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded"),
    count("remapped-rows-correctable", "Rows remapped for corrected errors",
          "remapped_rows.correctable"),
    essential(count("remapped-rows-uncorrectable", "Rows remapped for uncorrected errors",
                    "remapped_rows.uncorrectable")),
    flag("remap-pending", "A row remap waits for a reset", "remapped_rows.pending"),
    flag("remap-failed", "A row remap has failed", "remapped_rows.failure"),
    with_role(GPUSONDE_ROLE_SPARE_ROWS, state("spare-rows", "Spare rows in the worst bank", "",
                                              "max, high, partial, low or none")),
    count("retired-pages-single-bit", "Pages retired for corrected errors",
          "retired_pages.single_bit_ecc.count"),
    count("retired-pages-double-bit", "Pages retired for uncorrected errors",
          "retired_pages.double_bit.count"),
    flag("retirement-pending", "A page waits for a reset", "retired_pages.pending"),
    one_of("none|reset|reboot|drain-p2p|drain-and-reset|recover-imex-domain|gpu-reset-required|"
           "node-reboot-required",
           state("recovery-action", "What the driver asks for", "gpu_recovery_action",
                 "none, or an action such as reset, reboot or drain-p2p")),
    count("resets", "Resets noticed", "",
          "Resets of the card since the boot; a reset ends the card's Xid alerts"),
    essential(gauge("pcie-generation", "PCIe generation", nullptr,
                    "pcie.link.gen.gpucurrent|pcie.link.gen.current", "pcie_gen",
                    "Falls while the card is idle")),
    essential(with_role(
        GPUSONDE_ROLE_SLOT_GENERATION,
        gauge("pcie-generation-max", "Highest PCIe generation", nullptr, "pcie.link.gen.max",
              nullptr, "The highest that both the card and its slot support"))),
    essential(gauge("pcie-width", "PCIe lanes", nullptr, "pcie.link.width.current", "lanes")),
    essential(gauge("pcie-width-max", "Most PCIe lanes", nullptr, "pcie.link.width.max")),
    count("aer-corrected", "Corrected PCIe errors", "",
          "The kernel's AER totals for the card; often absent in a virtual machine"),
    count("aer-nonfatal", "Non-fatal PCIe errors", ""),
    count("aer-fatal", "Fatal PCIe errors", ""),
    one_of(kOnOrOff, state("mig-mode", "MIG mode", "mig.mode.current", "enabled or disabled")),
    state("persistence-mode", "Persistence mode", "persistence_mode", "enabled or disabled"),
    one_of("default|exclusive-process|exclusive-thread|prohibited",
           with_role(GPUSONDE_ROLE_ACCESS, state("compute-mode", "Compute mode", "compute_mode",
                                                 "default, exclusive-process or prohibited"))),
    one_of("not-started|in-progress|completed",
           state("fabric-state", "Fabric registration", "fabric.state",
                 "not-started, in-progress or completed")),
    state("fabric-status", "Fabric result", "fabric.status",
          "The result of the card's registration with the fabric: success, or an error"),
    one_of("healthy|unhealthy|limited-capacity",
           state("fabric-health", "Fabric health", "fabric.health.summary",
                 "healthy, unhealthy or limited-capacity")),
    one_of("full|degraded", state("fabric-bandwidth", "Fabric bandwidth", "fabric.health.bandwidth",
                                  "full or degraded")),
    flag("fabric-route-unhealthy", "A fabric route is unhealthy", "fabric.health.route_unhealthy"),
    one_of(kOnOrOff,
           with_role(GPUSONDE_ROLE_ECC_MODE,
                     state("ecc-mode", "ECC mode", "ecc.mode.current", "enabled or disabled"))),
    one_of("licensed|unlicensed",
           state("vgpu-licence", "vGPU licence", "", "licensed or unlicensed; only in a guest")),
    with_role(GPUSONDE_ROLE_DRIVER, info("driver-version", "Driver", "driver_version|kmd_version")),
    with_role(GPUSONDE_ROLE_FIRMWARE, info("vbios-version", "VBIOS", "vbios_version")),
}};

// Asked for, but only to derive or judge other outputs.
inline constexpr std::string_view kCoreTemperature = "temperature.gpu";
inline constexpr std::string_view kLimitDistance = "temperature.gpu.tlimit";
inline constexpr std::string_view kUtilization = "utilization.gpu";
inline constexpr std::string_view kEccUncorrected = "ecc.errors.uncorrected.volatile.total";
// Before there was a recovery action.
inline constexpr std::string_view kResetRequired = "reset_status.reset_required";
inline constexpr std::string_view kDrainRecommended = "reset_status.drain_and_reset_recommended";
// The number of banks with that many spare rows, the worst first.
inline constexpr std::array<std::string_view, 5> kBankCounts{
    "remapped_rows.histogram.none", "remapped_rows.histogram.low",
    "remapped_rows.histogram.partial", "remapped_rows.histogram.high",
    "remapped_rows.histogram.max"};

}  // namespace nvidia::health
