// The one table behind the query, the parser and the outputs of `gpus`.
#pragma once

#include <gpusonde/collector.h>

#include <array>
#include <string>
#include <string_view>

#include "plugin.hpp"
#include "smi/query.hpp"

namespace nvidia::gpus {

// Positions in kFields, and so in a record.
enum Column : size_t {
  kIndex,
  kModel,
  kUtilization,
  kMemoryUsed,
  kMemoryUsedPercent,
  kMemoryTotal,
  kTemperature,
  kPower,
  kSlowdown,
  kEccErrors,
  kMemorySharing,
  kColumnCount
};

struct Field {
  gpusonde_output output;
  std::string_view query_name;  // "NEW|OLD" if it was renamed; empty for an output that is derived.
  double least = 0;             // A number outside these two is not a reading.
  double most = 0;
};

inline constexpr std::array<Field, kColumnCount> kFields{{
    {with_role(GPUSONDE_ROLE_INDEX,
               output("index", "Index", nullptr, GPUSONDE_OUTPUT_INFO, nullptr)),
     "index", 0, 65535},
    {with_role(GPUSONDE_ROLE_MODEL,
               output("model", "Model", nullptr, GPUSONDE_OUTPUT_INFO, nullptr)),
     "name"},
    {with_role(GPUSONDE_ROLE_UTILIZATION,
               output("utilization", "Utilization", "%", GPUSONDE_OUTPUT_GAUGE, "util")),
     "utilization.gpu", 0, 100},
    {with_role(GPUSONDE_ROLE_MEMORY_USED,
               output("memory-used", "Used memory", "MiB", GPUSONDE_OUTPUT_GAUGE, "mem")),
     "memory.used", 0, 1e8},
    {essential(output(
         "memory-used-percent", "Used memory", "%", GPUSONDE_OUTPUT_GAUGE, "mem_pct",
         "memory-used as a share of memory-total; absent if either is absent, or the total is 0")),
     ""},
    {with_role(GPUSONDE_ROLE_MEMORY_TOTAL,
               output("memory-total", "Total memory", "MiB", GPUSONDE_OUTPUT_GAUGE, nullptr)),
     "memory.total", 0, 1e8},
    {with_role(GPUSONDE_ROLE_TEMPERATURE,
               output("temperature", "Temperature", "°C", GPUSONDE_OUTPUT_GAUGE, "temp")),
     "temperature.gpu", -100, 250},
    {with_role(GPUSONDE_ROLE_POWER,
               output("power", "Power draw", "W", GPUSONDE_OUTPUT_GAUGE, "power")),
     "power.draw", 0, 20000},
    {essential(output("slowdown", "Hardware slowdown", nullptr, GPUSONDE_OUTPUT_STATE, "slowdown",
                      "active or not-active; the software power cap and idle clocks do not count")),
     "clocks_event_reasons.hw_slowdown|clocks_throttle_reasons.hw_slowdown"},
    {essential(output("ecc-errors", "Uncorrected ECC errors", nullptr, GPUSONDE_OUTPUT_COUNTER,
                      "ecc", "Since the driver was loaded")),
     "ecc.errors.uncorrected.volatile.total", 0, 1.9e19},
    {with_role(
         GPUSONDE_ROLE_MEMORY_SHARING,
         output("memory-sharing", "Shares its memory with", nullptr, GPUSONDE_OUTPUT_INFO, nullptr,
                "'host' on a GB10 or a Jetson, whose memory outputs then give the host's RAM")),
     ""},
}};

// Every driver has these fields, so one that the help lacks is left out only after a refusal.
std::string choose_fields(const smi::Listed& listed, bool was_refused);

inline constexpr smi::Query kBasicQuery{choose_fields, false};

}  // namespace nvidia::gpus
