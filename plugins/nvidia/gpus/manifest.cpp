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
           .meaning = "The core is hot",
           .basis = "all-smi and Zabbix; recorded cards slow down between 89 and 98 °C",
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
           .basis = "DCGM, gcm and nvidia_gpu_exporter",
           .action = "Stop the card's jobs and reset it, or reboot the host. If errors return, "
                     "replace it."}),
    watch({.name = "memory-full",
           .title = "GPU memory full",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "memory-used-percent",
           .enabled = false,
           .warning = "95",
           .runs = 3,
           .meaning = "Little memory is left. Many frameworks take it all by design",
           .basis = "Our own",
           .action = "Check the application: it may leak memory or need a larger card.",
           .follows_load = true}),
    watch({.name = "missing",
           .title = "GPU missing",
           .kind = GPUSONDE_WATCH_EXPECTED,
           .output = "model",
           .enabled = false,
           .level = GPUSONDE_LEVEL_CRITICAL,
           .meaning = "A card named by --expect is absent, or there are fewer than --expect-count",
           .basis = "Yours",
           .action = "Look for NVRM errors in the kernel log and reboot the host. If the card was "
                     "removed, correct what is expected.",
           .drains_host = true}),
    watch({.name = kFault,
           .title = "GPU fault",
           .meaning = "Critical: a card is lost or unreadable, the driver is down, or nvidia-smi "
                      "hangs. Warning: a corrupt infoROM",
           .basis = "The driver",
           .action = "Reset the card or reboot the host.",
           .explains = "bus-count"}),
    watch({.name = kVanished,
           .title = "GPU vanished",
           .meaning = "Critical: a card that was seen before is no longer listed",
           .basis = "The host's own past",
           .action = "Look for NVRM errors in the kernel log and reboot the host. If the card was "
                     "removed on purpose, run 'gpusonde forget'.",
           .drains_host = true,
           .rests_on_past = true}),
};

constexpr std::array kSettings{
    setting("boot-grace", "seconds", "300",
            "How long after a boot a dead driver, or a GPU, NVLink or fabric that is not there "
            "yet, raises nothing"),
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
