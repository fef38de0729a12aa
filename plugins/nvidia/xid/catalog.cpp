// The codes are those of the driver's nverror.h and of NVIDIA's Xid catalog. The advice follows the
// catalog's immediate action where it gives one. The classes are our own.
#include "xid/catalog.hpp"

#include <array>

#include "plugin.hpp"
#include "smi/advice.hpp"

namespace nvidia::xid {
namespace {

constexpr Advice kRestartJob{"Restart the application. If it happens again, debug that first."};
constexpr Advice kResetCard{smi::kReset};
constexpr Advice kResetThenReplace{
    "Stop the card's jobs and reset it (nvidia-smi --gpu-reset), or reboot the host. If it happens "
    "again, have the card replaced."};
constexpr Advice kResetWhenFree{
    "Reset the card when it is free. If it happens again, have the card checked."};
constexpr Advice kCheckFirmware{
    "Ask the card's maker whether its firmware can be written anew, or have the card replaced."};
constexpr Advice kResetLinks{
    "Drain the host and reset its cards, or reboot it. If it happens again, have the baseboard or "
    "bridge checked.",
    true};
constexpr Advice kRebootThenReseat{
    "Drain the host and reboot it. If it happens again, reseat the card and its riser.", true};

struct Range {
  unsigned first;
  unsigned last;
  Meaning meaning;
};

constexpr Range hardware(unsigned code, const char* description, Advice advice = kResetCard) {
  return {code, code, {Class::kHardware, description, advice}};
}
constexpr Range suspect(unsigned code, const char* description, Advice advice = kResetWhenFree) {
  return {code, code, {Class::kSuspect, description, advice}};
}
constexpr Range application(unsigned code, const char* description) {
  return {code, code, {Class::kApplication, description, kRestartJob}};
}
constexpr Range engine(unsigned first, unsigned last) {
  return {first,
          last,
          {Class::kApplication, "a copy, video or image engine stopped a task", kRestartJob}};
}
constexpr Range notice(unsigned code, const char* description, Advice advice = kNothingToDo) {
  return {code, code, {Class::kNotice, description, advice}};
}

constexpr std::array kCatalog{
    hardware(46, "the card stopped working on its tasks"),
    hardware(48, "a memory error could not be corrected", kResetThenReplace),
    hardware(54, "the card's extra power is not connected",
             {"Shut the host down and check the card's power cables.", true}),
    hardware(58, "the card's memory is unstable", kResetThenReplace),
    hardware(59, "the card's power controller failed"),
    hardware(62, "a controller inside the card halted"),
    hardware(kRemapFailedXid, "bad memory could not be taken out of use",
             {"Take the card out of service and have it replaced. A reset does not repair it."}),
    hardware(74, "an NVLink failed", kResetLinks),
    hardware(kOffTheBusXid, "the card fell off the bus", {smi::kReboot, true}),
    hardware(95, "a memory error reached beyond one application", kResetThenReplace),
    hardware(kTaskSwitchXid, "the card could not switch between tasks in time"),
    hardware(110, "the card's security logic faulted"),
    hardware(119, "the card's firmware did not answer"),
    hardware(120, "the card's firmware crashed"),
    hardware(136, "a link could not be trained"),
    hardware(140, "the driver could not recover from a memory error", kResetThenReplace),
    hardware(143, "the card could not be started", kResetThenReplace),
    Range{144, 150, {Class::kHardware, "an NVLink failed", kResetLinks}},
    hardware(155, "NVLink was shut down by software"),
    hardware(156, "a unit of the card is being retired"),
    hardware(158, "a request inside the card timed out"),
    hardware(167, "a PCIe request timed out beyond recovery", kRebootThenReseat),
    hardware(169, "the card's security controller halted"),
    hardware(
        173, "the link between the card and the CPU failed",
        {"Drain the host and reboot it. If it happens again, have the module replaced.", true}),
    hardware(175, "the card's memory system stopped answering", kResetThenReplace),
    hardware(182, "the card could not be reset over PCIe", kRebootThenReseat),

    suspect(57, "the interface to the card's memory could not be set up"),
    suspect(61, "the card's power controller met a state that it did not expect"),
    suspect(81, "the card's VGA logic faulted"),
    suspect(90, "the card's L2 cache had an error"),
    suspect(91, "the driver used a code that it keeps in reserve", {"Ask NVIDIA's support."}),
    suspect(92, "the card is correcting a storm of memory errors",
            {"Test the card's memory when it is free. If the storm returns after a reset, have the "
             "card replaced."}),
    Range{
        122,
        124,
        {Class::kSuspect, "the card's flash memory could not be read or written", kCheckFirmware}},
    suspect(125, "the records in the card's infoROM are damaged", kCheckFirmware),
    suspect(165, "the card's power smoothing has worn out",
            {"If the site needs power smoothing, have the card replaced."}),
    suspect(166, "an NVLink carried confidential traffic before it was encrypted"),
    suspect(168, "the card has less memory than it should"),
    suspect(170, "an encrypted NVLink had an error"),
    suspect(176, "the PCIe link is correcting too many errors",
            {"Reseat the card and its riser at the next maintenance."}),

    application(8, "a task ran too long"),
    application(11, "a task sent bad commands"),
    application(13, "a kernel raised an exception"),
    application(25, "a task sent bad commands"),
    Range{
        30, 31, {Class::kApplication, "a task used an address that it does not have", kRestartJob}},
    application(32, "a task sent a damaged command stream"),
    application(69, "a task misused the graphics engine"),
    application(80, "a task sent damaged data"),
    application(108, "a task used an address that the card across an NVLink does not have"),
    application(138, "a deep learning accelerator stopped a task"),
    engine(20, 22),
    engine(27, 29),
    engine(33, 36),
    engine(39, 42),
    engine(47, 47),
    engine(60, 60),
    engine(65, 65),
    engine(68, 68),
    engine(70, 73),
    engine(75, 77),
    engine(82, 86),
    engine(88, 89),
    engine(96, 105),
    engine(126, 135),
    engine(139, 139),

    notice(14, "a test of the error recovery"),
    notice(16, "a display did not finish a frame in time"),
    notice(19, "a display did not confirm an update"),
    notice(23, "the driver began to log its recoveries"),
    notice(37, "the firmware reported an error"),
    notice(38, "the firmware's watchdog ran out"),
    notice(43, "a task was stopped after its own fault"),
    notice(44, "a task faulted while it was being switched"),
    notice(45, "tasks were cleared away after an earlier error or a kill"),
    notice(56, "the display engine refused a command"),
    notice(63, "bad memory was marked to be taken out of use", {"Reset the card when it is free."}),
    notice(66, "the driver made an access that is not allowed"),
    notice(67, "the driver made an access that is not allowed"),
    notice(78, "a virtual GPU could not start",
           {"Update the host's and the guest's drivers to versions that match."}),
    notice(87, "the driver made a telemetry report"),
    notice(93, "the infoROM is being written too often"),
    notice(94, "a memory error was kept to one application",
           {"Restart that application, and reset the card when it is free."}),
    notice(106, "a test of the error reporting"),
    notice(107, "a test of the error reporting"),
    notice(121, "errors on the link to the CPU were corrected"),
    notice(137, "a task made a remote access that is not allowed"),
    notice(141, "a copy was retried on the slow path"),
    notice(142, "a video encoder faulted", {"Ask NVIDIA's support."}),
    notice(151, "an encryption key could not be renewed", {"Restart the virtual machine.", true}),
    notice(152, "a deep learning accelerator faulted"),
    notice(153, "a deep learning accelerator timed out"),
    notice(157, "a unit of the card could not be retired"),
    notice(159, "the link to the CPU gave damaged data",
           {"Look for nvidia-uvm errors in the kernel log."}),
    notice(160, "a memory channel was marked for repair"),
    notice(161, "a memory channel could not be marked for repair"),
    notice(162, "the card's power smoothing is on again"),
    notice(163, "the card's power smoothing was turned off"),
    notice(164, "the card's power smoothing has little life left"),
    notice(171, "detail of Xid 48: the error was in DRAM"),
    notice(172, "detail of Xid 48: the error was in SRAM"),
    notice(174, "the tasks of a killed process were cleared away"),
};

constexpr Meaning kUnknownXid{Class::kUnknown, "", {"Look it up in NVIDIA's Xid catalog."}};

// The driver asks for a drain of peer traffic, or for the IMEX domain, only if no reset is needed.
Meaning meaning_of_recovery(Recovery recovery) {
  switch (recovery) {
    case Recovery::kNone: return {Class::kNotice, "the driver asks for no recovery", kNothingToDo};
    case Recovery::kReset: return {Class::kHardware, "the driver asks for a reset", kResetCard};
    case Recovery::kReboot:
      return {Class::kHardware, "the driver asks for a reboot", kRebootAsAsked};
    case Recovery::kDrainPeers:
      return {Class::kHardware,
              "the driver asks for traffic between cards to be drained",
              {"Stop the jobs that use this card together with others. The driver then withdraws "
               "its request."}};
    case Recovery::kImexDomain:
      return {Class::kHardware,
              "the driver cannot share memory over the NVLink fabric",
              {"Check that nvidia-imex runs on every host of the domain, and read its log. The "
               "card itself needs no repair."}};
    case Recovery::kOther:
      return {Class::kHardware,
              "the driver asks for a recovery",
              {"Stop the card's jobs, and do what the driver names."}};
    case Recovery::kUnreadable: break;
  }
  return kUnknownXid;
}

}  // namespace

// "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"
Recovery recovery_in(std::string_view words) {
  std::string_view rest = after(after(words, ") to 0x"), "(");
  const std::string_view action = take_until(rest, ')');
  if (action.empty()) return Recovery::kUnreadable;
  if (action == "None") return Recovery::kNone;
  if (action == "GPU Reset Required" || action == "Drain and Reset") return Recovery::kReset;
  if (action == "Node Reboot Required") return Recovery::kReboot;
  if (action == "Drain P2P") return Recovery::kDrainPeers;
  return action == "Recover IMEX Domain" ? Recovery::kImexDomain : Recovery::kOther;
}

std::string_view name_of(Class kind) {
  switch (kind) {
    case Class::kHardware: return "hardware";
    case Class::kSuspect: return "suspect";
    case Class::kUnknown: return "unknown";
    case Class::kApplication: return "application";
    case Class::kNotice: break;
  }
  return "notice";
}

Meaning meaning_of_xid(unsigned code, bool is_fatal, std::string_view words) {
  if (code == kRecoveryXid) return meaning_of_recovery(recovery_in(words));
  if (code >= 144 && code <= 150 && !is_fatal)
    return {Class::kNotice, "an NVLink recovered from an error", kNothingToDo};
  for (const Range& range : kCatalog) {
    if (code >= range.first && code <= range.last) return range.meaning;
  }
  return kUnknownXid;
}

Meaning meaning_of_reset_required(bool is_card_known) {
  constexpr Advice kRebootForAll{
      "Drain the host and reboot it, since the log does not tell which card to reset.", true};
  return {Class::kHardware, "the driver refuses work until the card is reset",
          is_card_known ? kResetCard : kRebootForAll};
}

Meaning meaning_of_unreadable_line() {
  return {Class::kUnknown, "", {"Read the kernel log on the host."}};
}

Meaning meaning_of_desktop_timeout() {
  return {Class::kSuspect, "a desktop program stalled the card, which has gone on working",
          kRestartJob};
}

}  // namespace nvidia::xid
