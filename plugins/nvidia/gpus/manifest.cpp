#include "gpus/manifest.hpp"

#include <gpusonde/collector.hpp>

#include <array>

#include "gpus/faults.hpp"
#include "gpus/fields.hpp"
#include "gpus/memo.hpp"
#include "gpus/step.hpp"
#include "smi/templates.hpp"

namespace nvidia::gpus {
namespace {

constexpr auto kOutputs = [] {
  std::array<gpusonde_output, kColumnCount> outputs{};
  for (size_t column = 0; column < kColumnCount; ++column) {
    outputs.at(column) = kFields.at(column).output;
  }
  return outputs;
}();

constexpr size_t kWatchSize = sizeof(gpusonde_watch);

// There is no watch on utilization: a GPU at 100 % is at work.
constexpr std::array<gpusonde_watch, 7> kWatches{{
    // Recorded cards slow themselves down between 89 °C (A100) and 98 °C (A10).
    {kWatchSize, "hot", "High temperature", GPUSONDE_WATCH_ABOVE, "temperature", 1, "80", "90",
     nullptr, GPUSONDE_LEVEL_WARNING, 3, "Check the cooling: fans, airflow, dust and the room."},
    {kWatchSize, "slowdown", "Hardware slowdown", GPUSONDE_WATCH_AVOID, "slowdown", 1, nullptr,
     nullptr, "active", GPUSONDE_LEVEL_WARNING, 3,
     "The card is protecting itself. Check its cooling and its power supply."},
    // One uncorrected error has already damaged some job's data.
    {kWatchSize, "ecc-errors", "Uncorrected ECC errors", GPUSONDE_WATCH_ABOVE, "ecc-errors", 1,
     nullptr, "0", nullptr, GPUSONDE_LEVEL_CRITICAL, 1,
     "Stop the card's jobs and reset it, or reboot the host. If errors return, replace it."},
    // Off, since many frameworks take all memory by design.
    {kWatchSize, "memory-full", "GPU memory full", GPUSONDE_WATCH_ABOVE, "memory-used-percent", 0,
     "95", nullptr, nullptr, GPUSONDE_LEVEL_WARNING, 3,
     "Check the application: it may leak memory or need a larger card."},
    {kWatchSize, "missing", "GPU missing", GPUSONDE_WATCH_EXPECTED, "model", 0, nullptr, nullptr,
     nullptr, GPUSONDE_LEVEL_CRITICAL, 1,
     "Look for NVRM errors in the kernel log and reboot the host. If the card was removed, correct "
     "what is expected."},
    {kWatchSize, kFault, "GPU fault", GPUSONDE_WATCH_REPORTED, nullptr, 1, nullptr, nullptr,
     nullptr, GPUSONDE_LEVEL_CRITICAL, 1, "Reset the card or reboot the host."},
    {kWatchSize, kVanished, "GPU vanished", GPUSONDE_WATCH_REPORTED, nullptr, 1, nullptr, nullptr,
     nullptr, GPUSONDE_LEVEL_CRITICAL, 1,
     "Look for NVRM errors in the kernel log and reboot the host. If the card was removed on "
     "purpose, run 'gpusonde forget'."},
}};

constexpr std::array<gpusonde_setting, 1> kSettings{{
    {sizeof(gpusonde_setting), kBootGrace, "seconds", "300",
     "How long after a boot a dead driver or a vanished GPU raises nothing"},
}};

constexpr std::array kTemplates{smi::kHelp, smi::kQuery,       smi::kQueryOne,
                                smi::kList, smi::kDriverCards, smi::kOwnCgroup};

}  // namespace

gpusonde_collector manifest() {
  return {.size = sizeof(gpusonde_collector),
          .name = "gpus",
          .title = "Load, temperature and faults of each NVIDIA GPU",
          .noun = "GPU",
          .memo_version = Memo::kVersion,
          .needs = nullptr,
          .outputs = kOutputs.data(),
          .output_count = kOutputs.size(),
          .watches = kWatches.data(),
          .watch_count = kWatches.size(),
          .settings = kSettings.data(),
          .setting_count = kSettings.size(),
          .templates = kTemplates.data(),
          .template_count = kTemplates.size(),
          .step = gpusonde::plugin::step_function<collect>,
          .forget = gpusonde::plugin::forget_function<forget>};
}

}  // namespace nvidia::gpus
