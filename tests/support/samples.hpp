// Made-up output of nvidia-smi, in the layout of real recordings.
#pragma once

#include <fmt/format.h>

#include <string>

namespace gpusonde::test {

inline const std::string kOldHelp =
    "List of valid properties to query for the switch \"--query-gpu=\":\n\n"
    "\"index\"\nZero based index.\n\n\"name\" or \"gpu_name\"\nThe name.\n\n"
    "\"uuid\" or \"gpu_uuid\"\n\n\"utilization.gpu\"\n\n\"memory.used\"\n\n\"memory.total\"\n\n"
    "\"temperature.gpu\"\n\n\"power.draw\"\n\n\"ecc.errors.uncorrected.volatile.total\"\n\n"
    "\"compute_mode\"\n\"clocks_event_reasons.hw_slowdown\" is only mentioned here.\n\n"
    "\"clocks_throttle_reasons.hw_slowdown\"\nHW Slowdown is engaged.\n";
inline const std::string kNewHelp =
    kOldHelp +
    "\n\"clocks_event_reasons.hw_slowdown\" or \"clocks_throttle_reasons.hw_slowdown\"\n";

inline const std::string kNewFields =
    "index,uuid,name,utilization.gpu,memory.used,memory.total,temperature.gpu,power.draw,"
    "clocks_event_reasons.hw_slowdown,ecc.errors.uncorrected.volatile.total";
inline const std::string kOldFields =
    "index,uuid,name,utilization.gpu,memory.used,memory.total,temperature.gpu,power.draw,"
    "clocks_throttle_reasons.hw_slowdown,ecc.errors.uncorrected.volatile.total";

inline std::string uuid(int card) {
  return fmt::format("GPU-{:08x}-9f6b-4c1e-8a7d-2b3c4d5e6f70", 0x5e4c0d00 + card);
}

inline std::string row_with(int card, const std::string& cells) {
  return fmt::format("{}, {}, NVIDIA A100-SXM4-40GB, {}\n", card, uuid(card), cells);
}

inline std::string row(int card, int temperature = 54) {
  return row_with(card, fmt::format("37, 10240, 40960, {}, 212.41, Not Active, 0", temperature));
}

inline std::string unused_row(int card) {
  return row_with(card, "0, 4, 40960, 31, 52.10, Not Active, 0");
}

inline std::string rows(int count) {
  std::string text;
  for (int card = 0; card < count; ++card) text += row(card);
  return text;
}

}  // namespace gpusonde::test
