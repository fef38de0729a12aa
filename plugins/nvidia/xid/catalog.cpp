// The actions follow the immediate action of NVIDIA's Xid catalog. The classes are our own.
#include "xid/catalog.hpp"

#include <array>

#include "smi/advice.hpp"

namespace nvidia::xid {
namespace {

constexpr const char* kRestartJob =
    "Restart the application. If it happens again, debug that first.";
constexpr const char* kNothing = "Nothing, unless another Xid comes with it.";
constexpr const char* kResetThenReplace =
    "Stop the card's jobs and reset it (nvidia-smi --gpu-reset), or reboot the host. If it happens "
    "again, have the card replaced.";
constexpr const char* kResetLinks =
    "Drain the host and reset its cards, or reboot it. If it happens again, have the baseboard or "
    "bridge checked.";

struct Range {
  unsigned first;
  unsigned last;
  Meaning meaning;
};

constexpr Range hardware(unsigned code, const char* description, const char* action) {
  return {code, code, {Class::kHardware, description, action}};
}
constexpr Range application(unsigned code, const char* description) {
  return {code, code, {Class::kApplication, description, kRestartJob}};
}
constexpr Range engine(unsigned first, unsigned last) {
  return {first,
          last,
          {Class::kApplication, "a copy, video or image engine stopped a task", kRestartJob}};
}
constexpr Range notice(unsigned code, const char* description, const char* action = kNothing) {
  return {code, code, {Class::kNotice, description, action}};
}

constexpr std::array kCatalog{
    hardware(46, "the card stopped working on its tasks", smi::kReset),
    hardware(48, "a memory error could not be corrected", kResetThenReplace),
    hardware(54, "the card's extra power is not connected",
             "Shut the host down and check the card's power cables."),
    hardware(62, "a controller inside the card halted", smi::kReset),
    hardware(64, "bad memory could not be taken out of use", kResetThenReplace),
    hardware(74, "an NVLink failed", kResetLinks),
    hardware(79, "the card fell off the bus", smi::kReboot),
    hardware(95, "a memory error reached beyond one application", kResetThenReplace),
    hardware(109, "the card could not switch between tasks in time", smi::kReset),
    hardware(110, "the card's security logic faulted", smi::kReset),
    hardware(119, "the card's firmware did not answer", smi::kReset),
    hardware(120, "the card's firmware crashed", smi::kReset),
    hardware(136, "a link could not be trained", smi::kReset),
    hardware(140, "the driver could not recover from a memory error", kResetThenReplace),
    hardware(143, "the card could not be started", kResetThenReplace),
    Range{144, 150, {Class::kHardware, "an NVLink failed", kResetLinks}},
    hardware(155, "NVLink was shut down by software", smi::kReset),
    hardware(156, "a unit of the card is being retired", smi::kReset),
    hardware(158, "a request inside the card timed out", smi::kReset),

    application(8, "a task ran too long"),
    application(11, "a task sent bad commands"),
    application(13, "a kernel raised an exception"),
    application(25, "a task sent bad commands"),
    application(31, "a task used an address that it does not have"),
    application(32, "a task sent a damaged command stream"),
    application(69, "a task misused the graphics engine"),
    application(80, "a task sent damaged data"),
    engine(39, 41),
    engine(60, 60),
    engine(68, 68),
    engine(70, 72),
    engine(75, 77),
    engine(82, 86),
    engine(88, 89),
    engine(96, 105),
    engine(126, 135),
    engine(139, 139),

    notice(37, "the firmware reported an error"),
    notice(38, "the firmware's watchdog ran out"),
    notice(43, "a task was stopped after its own fault"),
    notice(44, "a task faulted while it was being switched"),
    notice(45, "tasks were cleared away after an earlier error or a kill"),
    notice(63, "bad memory was marked to be taken out of use", "Reset the card when it is free."),
    notice(66, "the driver made an access that is not allowed"),
    notice(67, "the driver made an access that is not allowed"),
    notice(78, "a virtual GPU could not start",
           "Update the host's and the guest's drivers to versions that match."),
    notice(92, "many memory errors were corrected"),
    notice(93, "the infoROM is being written too often"),
    notice(94, "a memory error was kept to one application",
           "Restart that application, and reset the card when it is free."),
    notice(106, "a test of the error reporting"),
    notice(107, "a test of the error reporting"),
    notice(121, "errors on the link to the CPU were corrected"),
    notice(137, "a task made a remote access that is not allowed"),
    notice(141, "a copy was retried on the slow path"),
    notice(142, "a video encoder faulted", "Ask NVIDIA's support."),
    notice(151, "an encryption key could not be renewed", "Restart the virtual machine."),
    notice(152, "a deep learning accelerator faulted"),
    notice(153, "a deep learning accelerator timed out"),
    notice(154, "the driver changed the recovery that it asks for",
           "Follow the watch 'recovery', or the Xid that came with it."),
    notice(157, "a unit of the card could not be retired"),
    notice(159, "the link to the CPU gave damaged data",
           "Look for nvidia-uvm errors in the kernel log."),
    notice(160, "a memory channel was marked for repair"),
    notice(161, "a memory channel could not be marked for repair"),
    notice(171, "detail of Xid 48: the error was in DRAM"),
    notice(172, "detail of Xid 48: the error was in SRAM"),
};

}  // namespace

std::string_view name_of(Class kind) {
  switch (kind) {
    case Class::kHardware: return "hardware";
    case Class::kApplication: return "application";
    case Class::kNotice: break;
  }
  return "notice";
}

Meaning meaning_of_xid(unsigned code, bool is_fatal) {
  if (code >= 144 && code <= 150 && !is_fatal)
    return {Class::kNotice, "an NVLink recovered from an error", kNothing};
  for (const Range& range : kCatalog) {
    if (code >= range.first && code <= range.last) return range.meaning;
  }
  return {Class::kNotice, "", "Look it up in NVIDIA's Xid catalog."};
}

Meaning meaning_of_sxid(bool is_fatal) {
  if (!is_fatal) return {Class::kNotice, "an NVSwitch recovered from an error", kNothing};
  return {Class::kHardware, "an NVSwitch had a fatal error",
          "Drain the host and reboot it. If it happens again, have the baseboard checked."};
}

}  // namespace nvidia::xid
