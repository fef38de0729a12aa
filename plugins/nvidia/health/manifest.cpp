#include "collectors.hpp"
#include "health/bus_count.hpp"
#include "health/step.hpp"
#include "health/thermal.hpp"
#include "smi/advice.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {
namespace {

constexpr auto kOutputs = outputs_of(kFields);

constexpr std::array kWatches{
    watch({.name = "row-remap",
           .title = "Row remapping",
           .meaning = "Warning: a bad row of memory waits for a reset. Critical: a remap failed, "
                      "or the SRAM error threshold is exceeded",
           .basis = "The driver; levels as in nvidia_gpu_exporter and GPUd",
           .action = "Reset the card for a warning. Have it replaced if it is critical.",
           .explains = "xid,recovery,fault,ecc-errors"}),
    watch({.name = "retired-pages",
           .title = "Retired pages",
           .meaning = "The same before Ampere. Warning: a bad page waits for a reset. Critical: 63 "
                      "pages or more are retired",
           .basis = "DCGM",
           .action = "Reset the card for a warning. Have it replaced if it is critical.",
           .explains = "xid,recovery,fault,ecc-errors"}),
    watch({.name = "recovery",
           .title = "Recovery needed",
           .meaning = "Critical: the driver asks for a reset, a drain or a reboot, in any cell",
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
           .meaning = "The card is within 3 °C of its own slowdown point, or at it",
           .basis = "The card's point; the 3 °C are our own",
           .action = smi::kCheckCooling,
           .explains = "hot,slowdown"}),
    watch({.name = "thermal-gradient",
           .title = "Memory much hotter than the core",
           .kind = GPUSONDE_WATCH_ABOVE,
           .output = "thermal-gradient",
           .warning = "25",
           .runs = 3,
           .meaning = "The memory is much hotter than the core",
           .basis = "Our own; a healthy idle A100 shows 17 °C",
           .action = "Have the heat sink and its thermal pads checked."}),
    watch({.name = "thermal-slowdown",
           .title = "Slowed by heat",
           .meaning = "Warning: the hardware is slowing the card for heat, or has since the last "
                      "run; or the driver is, on a server's card, for 3 runs",
           .basis = "The driver; DCGM warns on the same rise",
           .action = smi::kCheckCooling,
           .explains = "thermal-margin,hot,slowdown"}),
    watch({.name = "power-brake",
           .title = "Power brake",
           .meaning = "Warning: the host is braking the card, or has since the last run",
           .basis = "The driver; DCGM warns on the same rise",
           .action = "Check the host's power supplies, their feeds and the BMC's log.",
           .explains = "slowdown"}),
    watch({.name = "pcie-link",
           .title = "PCIe link degraded",
           .meaning = "Warning: fewer lanes than before, or than its siblings on an SXM system; or "
                      "a lower generation than card and slot support, in 3 runs under load",
           .basis = "The card's own past; load is 50 %, our own figure",
           .action = "Reboot the host. If it stays, reseat the card and its riser. If it is "
                     "intended, run 'gpusonde forget'."}),
    watch({.name = "pcie-errors",
           .title = "PCIe errors",
           .meaning = "Uncorrectable AER counts rose. Warning: non-fatal. Critical: fatal",
           .basis = "Any rise; our own",
           .action = "Look for AER lines in the kernel log. If errors return, reseat the card and "
                     "its riser."}),
    watch({.name = "fabric",
           .title = "NVLink fabric",
           .meaning = "Critical: the card has not joined the fabric, or calls it unhealthy. "
                      "Warning: its bandwidth is degraded",
           .basis = "The driver; DCGM fails on the same",
           .action = "Check that nvidia-fabricmanager runs, and read its log. If it does, drain "
                     "the host and reboot it."}),
    watch({.name = kBusCount,
           .title = "GPU not started",
           .meaning = "Critical: a GPU is on the PCI bus and no other driver has it, but "
                      "nvidia-smi does not list it",
           .basis = "The PCI bus",
           .action = "Look for NVRM errors in the kernel log and reboot the host. If the card "
                     "stays away, reseat or replace it."}),
};

constexpr std::array kTemplates{
    smi::kHelp,
    smi::kQuery,
    smi::kQueryOne,
    smi::kList,
    smi::kBus,
    smi::kInformation,
    kConfines,
    smi::command(kLimitsId, "nvidia-smi -q -d TEMPERATURE", "^GPU Slowdown T.Limit"),
    smi::command(kRemapsId,
                 "nvidia-smi --query-remapped-rows=gpu_uuid,remapped_rows.correctable,"
                 "remapped_rows.uncorrectable,remapped_rows.pending,remapped_rows.failure "
                 "--format=csv,noheader"),
};

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "health",
                    .title = "Memory, cooling, power, PCIe and fabric of each NVIDIA GPU",
                    .noun = "GPU",
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget>});
}

}  // namespace nvidia::health
