// The SXids of the driver's ctrl_dev_nvswitch.h. The classes are our own.
#include <algorithm>
#include <array>

#include "xid/catalog.hpp"

namespace nvidia::xid {
namespace {

constexpr Advice kRebootSwitch{
    "Drain the host and reboot it. If it happens again, have the baseboard checked.", true};
constexpr Advice kCoolThenBoot{
    "Drain the host and shut it down. Check its fans, airflow and heat sinks before it runs again.",
    true};
constexpr Advice kCoolSwitch{"Check the host's cooling: fans, airflow, dust and the room."};
constexpr Advice kWatchJobs{
    "See whether the jobs that use NVLink still make progress, and stop those that hang. If it "
    "happens again, have the baseboard checked."};
constexpr Advice kCheckCables{"Have the switch's cables and their modules checked."};

constexpr Meaning kFatalSxid{Class::kHardware, "an NVSwitch had a fatal error", kRebootSwitch};
constexpr Meaning kCorrectedSxid{Class::kNotice, "an NVSwitch corrected an error", kNothingToDo};
constexpr Meaning kRefusedSxid{Class::kNotice, "an NVSwitch refused a request from software",
                               kNothingToDo};
// "Non-fatal" says that the switch kept its port open, and not that the traffic got through.
constexpr Meaning kTrafficSxid{Class::kSuspect, "an NVSwitch had an error that can stall traffic",
                               kWatchJobs};
constexpr Meaning kLinkSxid{Class::kSuspect, "a link of an NVSwitch had an error", kWatchJobs};

struct SwitchRange {
  unsigned first;
  unsigned last;
  Meaning meaning;
};

// Single-bit errors in the switch's own memories, and packets that a link sent again.
constexpr std::array kCorrectedCodes{
    11006U, 11012U, 11021U, 11022U, 11023U, 11040U, 11041U, 11042U, 12003U, 12006U, 12021U, 12023U,
    12036U, 12038U, 12040U, 12042U, 12044U, 12046U, 13003U, 13005U, 13007U, 14003U, 14005U, 14007U,
    14009U, 14012U, 14015U, 15004U, 15008U, 15011U, 15014U, 15016U, 15018U, 16003U, 17001U, 17005U,
    18016U, 19040U, 19049U, 19055U, 19057U, 19059U, 19062U, 19065U, 19068U, 19071U, 20001U, 20002U,
    20012U, 24001U, 24002U, 24003U, 29001U, 29003U, 30001U, 30003U};

// For a line that does not say "Fatal". The first range that has the code counts.
constexpr std::array kSwitchCatalog{
    SwitchRange{10001, 10002, kRefusedSxid},
    SwitchRange{10003, 10003, kFatalSxid},
    SwitchRange{10004, 10004, {Class::kSuspect, "an NVSwitch is slowed by heat", kCoolSwitch}},
    SwitchRange{10005, 10005, {Class::kNotice, "an NVSwitch has cooled down", kNothingToDo}},
    SwitchRange{10006, 10006, {Class::kHardware, "an NVSwitch shut down from heat", kCoolThenBoot}},
    SwitchRange{10007, 10007, {Class::kHardware, "an NVSwitch does not answer", kRebootSwitch}},
    SwitchRange{
        10008, 10009, {Class::kHardware, "an NVSwitch's firmware did not start", kRebootSwitch}},
    SwitchRange{10010, 10010, kRefusedSxid},
    SwitchRange{11001, 11047, kTrafficSxid},
    SwitchRange{12020, 12020, kFatalSxid},
    SwitchRange{12001, 12051, kTrafficSxid},
    SwitchRange{13001, 13008, kTrafficSxid},
    SwitchRange{14001, 14018, kTrafficSxid},
    SwitchRange{15001, 15020, kTrafficSxid},
    SwitchRange{16001, 16003, kTrafficSxid},
    SwitchRange{17001, 17008, kLinkSxid},
    SwitchRange{18001, 18020, kLinkSxid},
    SwitchRange{19001, 19084, kTrafficSxid},
    SwitchRange{20011, 20011, {Class::kNotice, "a link's debugging logic fired", kNothingToDo}},
    SwitchRange{20001, 20038, kLinkSxid},
    SwitchRange{21001, 21010, kTrafficSxid},
    SwitchRange{22003, 22003, kFatalSxid},
    SwitchRange{22011, 22011, kFatalSxid},
    SwitchRange{22001, 22012, kLinkSxid},
    SwitchRange{22013, 22013, {Class::kNotice, "a link's controller made a request", kNothingToDo}},
    SwitchRange{23001, 23017, kFatalSxid},
    SwitchRange{24001, 24010, kTrafficSxid},
    SwitchRange{25001, 25001, kRefusedSxid},
    SwitchRange{25003, 25004, kRefusedSxid},
    SwitchRange{25006, 25006, kRefusedSxid},
    SwitchRange{25001, 25010, kLinkSxid},
    SwitchRange{
        26003, 26004, {Class::kSuspect, "an NVSwitch's controller missed a command", kWatchJobs}},
    SwitchRange{
        26001, 26008, {Class::kHardware, "an NVSwitch's controller has stopped", kRebootSwitch}},
    SwitchRange{27001, 27007, {Class::kSuspect, "an NVSwitch's cable module failed", kCheckCables}},
    SwitchRange{28001, 28001, {Class::kSuspect, "an NVSwitch's cable module is hot", kCoolSwitch}},
    SwitchRange{28002, 28002, {Class::kNotice, "a cable module has cooled down", kNothingToDo}},
    SwitchRange{28004, 28004, {Class::kNotice, "a cable module has cooled down", kNothingToDo}},
    SwitchRange{
        28003, 28005, {Class::kHardware, "an NVSwitch's cable module overheated", kCoolThenBoot}},
    SwitchRange{29001, 29006, kTrafficSxid},
    SwitchRange{30001, 30006, kTrafficSxid},
};

Meaning meaning_by_code(unsigned code) {
  if (std::find(kCorrectedCodes.begin(), kCorrectedCodes.end(), code) != kCorrectedCodes.end())
    return kCorrectedSxid;
  for (const SwitchRange& range : kSwitchCatalog) {
    if (code >= range.first && code <= range.last) return range.meaning;
  }
  return {Class::kUnknown, "", {"Look it up in NVIDIA's guide to the Fabric Manager."}};
}

}  // namespace

Meaning meaning_of_sxid(unsigned code, bool is_fatal) {
  // The driver logs one of its shutdowns from heat under the code of a slowdown.
  const Meaning meaning = meaning_by_code(is_fatal && code == 10004 ? 10006 : code);
  return is_fatal && meaning.kind != Class::kHardware ? kFatalSxid : meaning;
}

unsigned sxid_ended_by(unsigned code) {
  return code == 10005 || code == 28002 ? code - 1 : 0;
}

}  // namespace nvidia::xid
