#include "collectors.hpp"

#include <array>

#include "gpus/faults.hpp"
#include "gpus/fields.hpp"
#include "gpus/memo.hpp"
#include "gpus/step.hpp"
#include "smi/advice.hpp"
#include "smi/login.hpp"
#include "smi/templates.hpp"

namespace nvidia::gpus {
namespace {

constexpr auto kOutputs = outputs_of(kFields);

// There is no watch on utilization: a GPU at 100 % is at work.
constexpr std::array kWatches{
    watch({.name = "hot",
           .title = "High temperature",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "temperature",
           .warning = "80",
           .critical = "90",
           .runs = 3,
           .meaning = "The GPU's core is hot",
           .basis = "The thresholds are those of all-smi and Zabbix. In recordings, cards are set "
                    "to slow down at 89 to 98 °C",
           .action = smi::kCheckCooling,
           .follows_load = true}),
    watch({.name = "slowdown",
           .title = "Hardware slowdown",
           .kind = GPUSONDE_WATCH_AVOID,
           .output = "slowdown",
           .avoid = "active",
           .runs = 3,
           .meaning = "The card has cut its clocks by half or more",
           .basis = "The driver",
           .action = "The card is protecting itself. Check its cooling and its power supply."}),
    watch({.name = "ecc-errors",
           .title = "Uncorrected ECC errors",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "ecc-errors",
           .critical = "0",
           .meaning = "A memory error has damaged some job's data",
           .basis = "DCGM, Meta's gcm and nvidia_gpu_exporter apply the same rule",
           .action = "Stop the card's jobs and reset it, or reboot the host. If errors return, "
                     "replace it."}),
    watch({.name = "memory-full",
           .title = "GPU memory full",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "memory-used-percent",
           .enabled = false,
           .warning = "95",
           .runs = 3,
           .meaning = "Little GPU memory is left. This is often harmless, since many frameworks "
                      "take all of it by design",
           .basis = "Our own",
           .action = "Check the application: it may leak memory or need a larger card.",
           .follows_load = true}),
    watch(
        {.name = "missing",
         .title = "GPU missing",
         .kind = GPUSONDE_WATCH_EXPECTED,
         .output = "model",
         .enabled = false,
         .level = GPUSONDE_LEVEL_CRITICAL,
         .meaning =
             "A card named by --expect is absent, or the host has fewer cards than --expect-count",
         .basis = "Your --expect or --expect-count",
         .action = "Look for NVRM errors in the kernel log and reboot the host. If the card was "
                   "removed, correct what is expected.",
         .drains_host = true}),
    watch({.name = kFault,
           .title = "GPU fault",
           .meaning = "Critical: a card is lost or unreadable, the driver is down, or nvidia-smi "
                      "hangs. Warning: a card's infoROM is corrupt",
           .basis = "The driver",
           .action = "Reset the card or reboot the host.",
           .explains = "bus-count"}),
    watch({.name = kVanished,
           .title = "GPU vanished",
           .meaning = "Critical: a card that was seen before is no longer listed",
           .basis = "The cards that the host listed in earlier runs",
           .action = "Look for NVRM errors in the kernel log and reboot the host. If the card was "
                     "removed on purpose, run 'gpusonde forget'.",
           .drains_host = true,
           .rests_on_past = true}),
};

constexpr std::array kSettings{
    setting("boot-grace", "seconds", "300",
            "For this long after a boot, a dead driver or a missing GPU, NVLink or fabric raises "
            "no alert"),
};

constexpr std::array kTemplates{smi::kHelp,      smi::kQuery, smi::kQuerySome,
                                smi::kQueryOne,  smi::kList,  smi::kDriverCards,
                                smi::kOwnCgroup, smi::kBus,   smi::kRam};

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "gpus",
                    .title = "Load, temperature and faults of each NVIDIA GPU",
                    .noun = "GPU",
                    .memo_version = kMemoVersion,
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .settings = kSettings,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget>,
                    .subject = GPUSONDE_SUBJECT_GPU,
                    .flags = GPUSONDE_LISTS_DEVICES | GPUSONDE_IS_DEFAULT,
                    .vendor = kVendor,
                    .selector = "CUDA_VISIBLE_DEVICES"});
}

}  // namespace nvidia::gpus
