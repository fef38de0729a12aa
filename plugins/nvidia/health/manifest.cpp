#include "collectors.hpp"
#include "health/bus_count.hpp"
#include "health/inforom.hpp"
#include "health/licence.hpp"
#include "health/report.hpp"
#include "health/step.hpp"
#include "smi/advice.hpp"
#include "smi/login.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {
namespace {

constexpr auto kOutputs = outputs_of(kFields);

constexpr std::array kWatches{
    watch({.name = "row-remap",
           .title = "Row remapping",
           .meaning =
               "Warning: a bad row of memory stays in use until the card is reset. Critical: the "
               "card failed to remap a bad row, or has had more SRAM errors than NVIDIA allows",
           .basis = "The driver. The levels are those of nvidia_gpu_exporter and GPUd",
           .action = "Reset the card for a warning. Have it replaced if it is critical.",
           .explains = "xid,recovery,fault,ecc-errors"}),
    watch({.name = "retired-pages",
           .title = "Retired pages",
           .meaning = "For cards older than Ampere, which retire bad pages of memory. Warning: a "
                      "bad page stays in use until the card is reset. Critical: the card has "
                      "retired 63 pages or more",
           .basis = "DCGM",
           .action = "Reset the card for a warning. Have it replaced if it is critical.",
           .explains = "xid,recovery,fault,ecc-errors"}),
    watch({.name = "recovery",
           .title = "Recovery needed",
           .meaning = "Critical: the driver asks for a reset, a drain or a reboot, in any value "
                      "that nvidia-smi prints for the card",
           .basis = "The driver",
           .action = smi::kReset,
           .explains = "fault,ecc-errors,fabric,nvlink-down"}),
    watch({.name = "thermal-margin",
           .title = "Close to slowing down",
           .kind = GPUSONDE_WATCH_BELOW,
           .output = "thermal-margin",
           .warning = "4",
           .critical = "1",
           .runs = 3,
           .meaning = "The card is within 3 °C of the temperature at which it slows down "
                      "(warning), or has reached that temperature (critical)",
           .basis = "The card reports its slowdown temperature. The margin of 3 °C is our own",
           .action = smi::kCheckCooling,
           .explains = "hot,slowdown",
           .follows_load = true}),
    watch({.name = "thermal-gradient",
           .title = "Memory much hotter than the core",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "thermal-gradient",
           .warning = "25",
           .runs = 3,
           .meaning = "The memory is much hotter than the core",
           .basis = "Our own. The memory of a healthy idle A100 is 17 °C hotter than its core",
           .action = "Have the heat sink and its thermal pads checked.",
           .follows_load = true}),
    watch({.name = "thermal-slowdown",
           .title = "Slowed by heat",
           .meaning =
               "Warning: the hardware is slowing the card because of heat, or did so since the "
               "last run; or the driver has slowed a fanless card with hot memory for 3 runs",
           .basis = "The driver. DCGM also warns when a card's time slowed by heat rises",
           .action = smi::kCheckCooling,
           .explains = "thermal-margin,hot,slowdown",
           .follows_load = true}),
    watch({.name = "power-brake",
           .title = "Power brake",
           .meaning = "Warning: the host is slowing the card with its power brake signal, or did "
                      "so since the last run",
           .basis = "The driver. DCGM also warns when a card's time slowed for power rises",
           .action = "Check the host's power supplies, their feeds and the BMC's log.",
           .explains = "slowdown"}),
    watch({.name = "pcie-link",
           .title = "PCIe link degraded",
           .meaning = "Warning: the card has fewer PCIe lanes than it had before, or than other "
                      "cards on its SXM baseboard; or, in 3 runs under load, its link used a lower "
                      "PCIe generation than the card and slot support",
           .basis = "The card's lanes in earlier runs. Under load means 50 % utilization or more, "
                    "which is our own figure",
           .action =
               "Plan a reboot. If it stays after that, reseat the card and its riser. If it is "
               "intended, run 'gpusonde forget'.",
           .rests_on_past = true}),
    watch({.name = "pcie-errors",
           .title = "PCIe errors",
           .meaning =
               "The kernel has counted new uncorrectable PCIe errors (AER) on the card since the "
               "last run. Warning: the errors are non-fatal. Critical: at least one is fatal",
           .basis = "Our own: any new error counts",
           .action = "Look for AER lines in the kernel log. If errors return, reseat the card and "
                     "its riser."}),
    watch({.name = "fabric",
           .title = "NVLink fabric",
           .meaning = "Critical: the card has not joined the NVLink fabric, reports the fabric as "
                      "unhealthy, or cannot start CUDA because the fabric manager is not running. "
                      "Warning: the card's bandwidth to the fabric is degraded, or the fabric "
                      "manager died after the card joined",
           .basis = "The driver; DCGM fails on the same states. The rule on the fabric manager "
                    "comes from reports of CUDA error 802",
           .action = "Check that nvidia-fabricmanager runs, and read its log. If it does, drain "
                     "the host and reboot it.",
           .drains_host = true}),
    watch({.name = kBusCount,
           .title = "GPU not started",
           .meaning = "Critical: a GPU is on the PCI bus and no other driver has it, but "
                      "nvidia-smi does not list it",
           .basis = "The PCI bus",
           .action = "Look for NVRM errors in the kernel log and reboot the host. If the card "
                     "stays away, reseat or replace it.",
           .drains_host = true}),
    watch({.name = "ecc-storm",
           .title = "Storm of corrected errors",
           .meaning =
               "Warning: the card has corrected over 100,000 memory errors within an hour (the "
               "alert then stays for an hour), or over 50 million since the driver was loaded",
           .basis = "The 50 million come from Meta's gcm. The hourly limit is our own; one "
                    "reported storm was 600 times as fast",
           .action =
               "Correcting them stalls jobs. Stop the card's jobs and reset it. If the errors "
               "return, have it replaced."}),
    watch({.name = "low-clock",
           .title = "Stuck at a low clock",
           .meaning = "Warning: in 3 runs at 80 % utilization or more, the card's clock was below "
                      "a third of its maximum, and the driver gave no reason for a slowdown",
           .basis = "Our own. A stuck GB10 was reported to run at a fifth of its maximum clock",
           .action = "If the clocks were locked, release them (nvidia-smi -rgc). Otherwise plan to "
                     "shut the host down and unplug it for a minute: a restart does not cure this. "
                     "The alert ends with the next job that runs at a higher clock.",
           .rests_on_past = true}),
    watch({.name = "power-limit",
           .title = "Odd power limit",
           .meaning = "Warning: a card's power limit is over 10 % below the limit of most cards of "
                      "its model on the same baseboard",
           .basis = "The other cards of the host. The 10 % are our own figure",
           .action = "It holds back every job that it shares. Set its limit as its siblings' "
                     "(nvidia-smi -i INDEX -pl WATTS), or turn this watch off for it.",
           .is_about_setting = true}),
    watch({.name = "ecc-mode",
           .title = "ECC off",
           .meaning =
               "Warning: a card has ECC off, while most cards of its model in the host have ECC on",
           .basis = "The other cards of the host",
           .action = "Its memory errors go unseen. Turn ECC on (nvidia-smi -i INDEX -e 1) and "
                     "reset the card, or turn this watch off for it.",
           .is_about_setting = true}),
    watch({.name = "inforom",
           .title = "Corrupt infoROM",
           .meaning = "Warning: the card's infoROM fails its daily validation, or nvidia-smi shows "
                      "a value from the infoROM as corrupt",
           .basis = "The driver",
           .action = smi::kRepairInforom,
           .explains = "fault"}),
    watch({.name = "vgpu-licence",
           .title = "No vGPU licence",
           .meaning = "Warning: a vGPU guest has no licence",
           .basis = "The driver, which throttles an unlicensed guest after some minutes",
           .action = "Check that nvidia-gridd runs and reaches the licence server, and that the "
                     "guest's clock is right.",
           .explains = "low-clock",
           .is_about_setting = true}),
};

constexpr std::array kTemplates{smi::kHelp,     smi::kQuery,   smi::kQuerySome,   smi::kQueryOne,
                                smi::kList,     smi::kBus,     smi::kInformation, smi::kOwnCgroup,
                                smi::kConfines, smi::kDaemons, kReport,           kReportOnSome,
                                kTemperatures,  kRemaps,       kValidation,       kLicences};

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "health",
                    .title = "Memory, cooling, power, PCIe and fabric of each NVIDIA GPU",
                    .noun = "GPU",
                    .memo_version = kMemoVersion,
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget>,
                    .subject = GPUSONDE_SUBJECT_GPU,
                    .flags = GPUSONDE_IS_DEFAULT,
                    .vendor = kVendor});
}

}  // namespace nvidia::health
