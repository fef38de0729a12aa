#include "collectors.hpp"
#include "nvlink/rules.hpp"
#include "nvlink/step.hpp"
#include "smi/link_survey.hpp"
#include "smi/templates.hpp"

namespace nvidia::nvlink {
namespace {

constexpr std::array kTemplates{smi::kLinks,      smi::kLinksWithEnds, smi::kSomeLinks,
                                smi::kLinkStates, smi::kLinkCounts,    smi::kLinkEnds,
                                smi::kHelp,       smi::kQuery,         smi::kQuerySome,
                                smi::kQueryOne,   smi::kList,          smi::kBus};

constexpr auto kCounter = GPUSONDE_OUTPUT_COUNTER;
constexpr std::array kOutputs{
    with_role(GPUSONDE_ROLE_PARENT,
              output("gpu", "GPU", nullptr, GPUSONDE_OUTPUT_INFO, nullptr, "The card's UUID")),
    output("link", "Link", nullptr, GPUSONDE_OUTPUT_INFO, nullptr),
    essential(
        output("state", "State", nullptr, GPUSONDE_OUTPUT_STATE, nullptr, "up, down or asleep")),
    output("speed", "Speed", "GB/s", GPUSONDE_OUTPUT_GAUGE, nullptr),
    essential(output(kCounterNames[kReplay], "Replays", nullptr, kCounter, nullptr)),
    essential(output(kCounterNames[kRecovery], "Recoveries", nullptr, kCounter, nullptr,
                     "On NVLink 5, only failed recoveries count")),
    essential(output(kCounterNames[kCrc], "CRC errors", nullptr, kCounter, nullptr)),
    output(kCounterNames[kReceive], "Receive errors", nullptr, kCounter, nullptr,
           "NVLink 5: malformed packets, overruns, and Rx, integrity, effective and symbol errors"),
};

constexpr std::array kWatches{
    watch({.name = kDown,
           .title = "NVLink down",
           .meaning = "Critical: an NVLink that was up is down; or an SXM card has fewer links up "
                      "than other cards of its host, or has no link up on a host with NVSwitches",
           .basis = "The card's links in earlier runs, and the other cards of the host. DCGM also "
                    "fails when a link is down",
           .action = "Drain the host and reboot it. If the link stays down, have the baseboard or "
                     "bridge checked. If that was removed, run 'gpusonde forget'.",
           .explains = "nvlink-errors,fabric",
           .drains_host = true,
           .rests_on_past = true}),
    watch({.name = kErrors,
           .title = "NVLink errors",
           .meaning = "An NVLink's error counts have risen since the last run. Critical: the count "
                      "of recoveries rose. Warning: any other count rose",
           .basis = "DCGM, which is stricter: it fails on replays as well as on recoveries",
           .action = "If they go on rising, drain the host and reset its cards. If they return, "
                     "have the baseboard or bridge checked."}),
};

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "nvlink",
                    .title = "State, speed and errors of each NVLink",
                    .noun = "NVLink",
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget_entry>,
                    .subject = GPUSONDE_SUBJECT_LINK,
                    .flags = GPUSONDE_IS_DEFAULT,
                    .vendor = kVendor});
}

}  // namespace nvidia::nvlink
