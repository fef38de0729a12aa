// One card's files, as the records of `amdgpu`.
#pragma once

#include <array>

#include "sysfs.hpp"

namespace amd {

enum Column : size_t {
  kParent,
  kIndex,
  kModel,
  kAddress,
  kSerial,
  kVbios,
  kUtilization,
  kMemoryUtilization,
  kMemoryUsed,
  kMemoryUsedPercent,
  kMemoryTotal,
  kTemperature,
  kEdgeTemperature,
  kJunctionTemperature,
  kMemoryTemperature,
  kThermalMargin,
  kPower,
  kPowerLimit,
  kCoreClock,
  kMemoryClock,
  kEccErrors,
  kEccCorrected,
  kEccDeferred,
  kPagesRetired,
  kPagesUnretired,
  kAsleep,
  kAccess,
  kMemorySharing,
  kShare,
  kSelectedAs,
  kComputeId,
  kColumnCount
};

inline constexpr auto kInfo = GPUSONDE_OUTPUT_INFO;
inline constexpr auto kGauge = GPUSONDE_OUTPUT_GAUGE;
inline constexpr auto kCounter = GPUSONDE_OUTPUT_COUNTER;

inline constexpr std::array<gpusonde_output, kColumnCount> kCardOutputs{
    with_role(GPUSONDE_ROLE_PARENT, output("gpu", "GPU", nullptr, kInfo, nullptr,
                                           "Only for a partition: the id of its card")),
    with_role(GPUSONDE_ROLE_INDEX, output("index", "Index", nullptr, kInfo, nullptr,
                                          "Cards are numbered in the order of their PCI addresses, "
                                          "and partitions within their card")),
    with_role(GPUSONDE_ROLE_MODEL, output("model", "Model", nullptr, kInfo, nullptr)),
    with_role(GPUSONDE_ROLE_ADDRESS, output("pci-address", "PCI address", nullptr, kInfo, nullptr)),
    with_role(GPUSONDE_ROLE_SERIAL, output("serial", "Serial number", nullptr, kInfo, nullptr)),
    with_role(GPUSONDE_ROLE_FIRMWARE, output("vbios", "VBIOS", nullptr, kInfo, nullptr)),
    with_role(GPUSONDE_ROLE_UTILIZATION, output("utilization", "Utilization", "%", kGauge, "util",
                                                "0 for a card that sleeps")),
    output("memory-utilization", "Memory utilization", "%", kGauge, nullptr),
    with_role(GPUSONDE_ROLE_MEMORY_USED,
              output("memory-used", "Used memory", "MiB", kGauge, "mem")),
    essential(
        output("memory-used-percent", "Used memory", "%", kGauge, "mem_pct", "Absent for an APU")),
    with_role(GPUSONDE_ROLE_MEMORY_TOTAL,
              output("memory-total", "Total memory", "MiB", kGauge, nullptr,
                     "Each partition gets an equal part of its card's memory")),
    with_role(GPUSONDE_ROLE_TEMPERATURE, output("temperature", "Temperature", "°C", kGauge, "temp",
                                                "The edge temperature, or the junction temperature "
                                                "if the card has no edge sensor, as on an MI300")),
    output("edge-temperature", "Edge temperature", "°C", kGauge, nullptr),
    output("junction-temperature", "Junction temperature", "°C", kGauge, nullptr),
    with_role(GPUSONDE_ROLE_MEMORY_TEMPERATURE,
              output("memory-temperature", "Memory temperature", "°C", kGauge, nullptr)),
    essential(output("thermal-margin", "Distance to slowdown", "°C", kGauge, "margin",
                     "Degrees left for the sensor that is nearest to its own limit")),
    with_role(GPUSONDE_ROLE_POWER, output("power", "Power draw", "W", kGauge, "power")),
    with_role(GPUSONDE_ROLE_POWER_LIMIT,
              output("power-limit", "Power limit", "W", kGauge, nullptr)),
    with_role(GPUSONDE_ROLE_CLOCK,
              output("clock-graphics", "Graphics clock", "MHz", kGauge, nullptr)),
    output("clock-memory", "Memory clock", "MHz", kGauge, nullptr),
    essential(output(
        "ecc-errors", "Uncorrected ECC errors", nullptr, kCounter, "ecc",
        "Summed over the card's hardware (RAS) blocks, as are ecc-corrected and ecc-deferred")),
    output("ecc-corrected", "Corrected ECC errors", nullptr, kCounter, nullptr),
    output("ecc-deferred", "Deferred ECC errors", nullptr, kCounter, nullptr),
    output("pages-retired", "Bad pages that are retired", nullptr, kGauge, nullptr),
    output("pages-unretired", "Bad pages still in use", nullptr, kGauge, nullptr,
           "Pages whose retirement is pending or has failed"),
    output("asleep", "Asleep", nullptr, GPUSONDE_OUTPUT_STATE, nullptr, "yes or no"),
    with_role(GPUSONDE_ROLE_ACCESS,
              output("compute", "Compute", nullptr, kInfo, nullptr,
                     "'prohibited' if ROCm has no compute node for the card")),
    with_role(GPUSONDE_ROLE_MEMORY_SHARING,
              output("memory-sharing", "Shares its memory with", nullptr, kInfo, nullptr,
                     "'host' for an APU, and 'partitions' for a partition")),
    with_role(GPUSONDE_ROLE_SHARE, output("share", "Share of the card", "%", kInfo, nullptr)),
    with_role(GPUSONDE_ROLE_SELECTED_AS,
              output("selected-as", "ROCm's number", nullptr, kInfo, nullptr,
                     "The number for ROCR_VISIBLE_DEVICES; only for a partition, or a card without "
                     "a unique id")),
    output("compute-id", "ROCm's gpu_id", nullptr, kInfo, nullptr),
};

struct Card {
  std::string address;
  std::string id;
  std::string model;
  unsigned index = 0;
  CardFiles files;
  std::vector<Node> nodes;
  bool is_asleep = false;

  // Only an APU has a sensor for the north bridge's voltage.
  bool is_apu() const { return files.text("in1_label") == "vddnb"; }
  bool has_readings() const;
  bool has_unread_block() const;  // Of those that count errors.
  // The bad pages with one of these marks: R is retired, P pending and F failed.
  double count_pages(std::string_view marks) const;
  std::string name() const;
};

// "AMD Instinct MI210", or the PCI id of a card that is not known here.
std::string model_of(std::string_view product_name, std::string_view device_id);

// The card, and after it each partition.
void record(const Step& step, const Card& card);

}  // namespace amd
