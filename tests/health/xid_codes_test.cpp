// What each Xid and SXid counts as.
#include "base/text.hpp"
#include "output/formats/nagios.hpp"
#include "support/machine.hpp"
#include "support/recordings.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using CodeRanges = std::vector<std::pair<int, int>>;

const std::string kSwitchAddress = "0000:05:00.0";

std::string sxid_line(double seconds, const std::string& words) {
  return fmt::format("[{:12.6f}] nvidia-nvswitch0: SXid (PCI:{}): {}\n", seconds, kSwitchAddress,
                     words);
}

Result run_new_boot(Machine& machine, const std::string& log) {
  machine.reboot(1000);
  machine.log = log;
  return machine.run();
}

// By the record's instance. The log is read whole, without the target's filter.
Fields classes_in(const std::string& log) {
  ScriptedHost host({"collectors=xid"});
  host.answer = [&](const Request& request) {
    return printed(request.pattern->id == "nvidia.dmesg-2" ? log : "");
  };
  const Result result = host.run();
  Fields classes;
  for (const Record& record : result.collections.at(0).records)
    classes[std::string(record.id())] = format_cell(record.cell("class"));
  return classes;
}

// clang-format off
const CodeRanges kXidsOfTheDriver{
    {13, 14}, {16, 16}, {19, 23}, {27, 36}, {39, 45}, {47, 48}, {58, 65}, {68, 105}, {108, 108},
    {110, 110}, {119, 153}, {155, 176}};
const CodeRanges kSxidsOfTheDriver{
    {10001, 10010}, {11001, 11047}, {12001, 12051}, {13001, 13008}, {14001, 14018}, {15001, 15020},
    {16001, 16003}, {17001, 17008}, {18001, 18020}, {19001, 19084}, {20001, 20038}, {21001, 21010},
    {22001, 22013}, {23001, 23017}, {24001, 24010}, {25001, 25010}, {26001, 26008}, {27001, 27007},
    {28001, 28005}, {29001, 29006}, {30001, 30006}};
// clang-format on

TEST(XidCodes, EveryCodeOfTheDriverIsRecordedAndKnown) {
  std::string log;
  size_t count = 0;
  for (const auto& [first, last] : kXidsOfTheDriver) {
    for (int code = first; code <= last; ++code, ++count)
      log += xid_line(1, 0, fmt::format("{}, words", code));
  }
  for (const auto& [first, last] : kSxidsOfTheDriver) {
    for (int code = first; code <= last; ++code, ++count)
      log += sxid_line(1, fmt::format("{}, words", code));
  }
  const Fields classes = classes_in(log);
  EXPECT_EQ(classes.size(), count);
  for (const auto& [instance, kind] : classes) EXPECT_NE(kind, "unknown") << instance;
}

TEST(XidCodes, AFloodHidesNothingThatRaises) {
  std::string log =
      "[1.0] NVRM: nvCheckOkFailedNoLog: Check failed: Reset required [NV_ERR_RESET_REQUIRED] "
      "(0x00000062) for 0000:1a:00.0\n";
  for (int code = 0; code < 300; ++code)
    log += xid_line(1, 0, fmt::format("{}, X {}", code, code >= 144 && code <= 150 ? "Fatal" : ""));
  log += xid_line(1, 0, "999, X") + xid_line(1, 0, "2000, X");
  for (const auto& [first, last] : kSxidsOfTheDriver) {
    for (int code = first; code <= last + 1; ++code) {
      log += sxid_line(1, fmt::format("{}, words", code));
      log += sxid_line(1, fmt::format("{}, Fatal, Link 01 words", code));
      log += sxid_line(1, fmt::format("{}, Non-fatal, Link 02 words", code));
    }
  }
  Machine flooded(0, {"collectors=xid"});
  flooded.log = log;
  // More of each than the flood window holds.
  for (const char* words : {"13, Graphics Exception", "31, pid=7, name=a, Ch 00000008, MMU Fault",
                            "43, pid=7, name=a, Ch 8", "45, pid=7, name=a, Ch 8", "94, pid=7, Ch 8",
                            "145, RLW Nonfatal XC0 i0 Link 03", "150, MSE Nonfatal XC0"}) {
    for (int line = 0; line < 2100; ++line) flooded.log += xid_line(10, 1, words);
  }
  const Result result = flooded.run();
  size_t raising = 0;
  for (const auto& [instance, kind] : classes_in(log)) {
    if (kind == "notice" || kind == "application") continue;
    EXPECT_EQ(text_of(result, "xid", instance, "class"), kind) << instance;
    ++raising;
  }
  EXPECT_GT(raising, 1000);
}

TEST(XidCodes, EachGraveCodeHasItsLevelAndItsAdvice) {
  Machine machine(2);
  for (const auto& [words, level, advice] :
       {std::tuple("167, PRI REQ Timeout: Reg 0x1", "critical", "Drain the host"),
        std::tuple("173, C2C link down", "critical", "Drain the host"),
        std::tuple("175, Timeout", "critical", "reset it"),
        std::tuple("64, Row Remapper Error", "critical", "have it replaced"),
        std::tuple("92, High single-bit ECC error rate", "warning", "memory"),
        std::tuple("176, PCIe_Correctable_Error Threshold 1 Exceeded", "warning", "Reseat")}) {
    const Result result = run_new_boot(machine, xid_line(100, 1, words));
    ASSERT_THAT(alerts_of(result), ElementsAre("xid " + uuid(1) + " " + level)) << words;
    EXPECT_THAT(result.alerts[0].action, HasSubstr(advice));
  }
}

TEST(XidCodes, AFailedRemapIsTheHeadlineOfItsMemoryError) {
  Machine machine(2);
  const Result result =
      run_new_boot(machine, xid_line(100, 0, "92, High rate") + xid_line(200, 0, "48, DBE") +
                                xid_line(201, 0, "64, Row Remapper Error"));
  ASSERT_THAT(alerts_of(result), ElementsAre("xid " + uuid(0) + " critical"));
  EXPECT_THAT(result.alerts[0].action, StartsWith("Take the card out of service"));
}

TEST(XidCodes, AWarningAndAnUnknownCodeHoldUntilForgetOrAReboot) {
  for (const auto& [words, level] : {std::pair("92, High rate", Level::kWarning),
                                     std::pair("999, Something new", Level::kUnknown)}) {
    Machine machine(1);
    machine.log = xid_line(100, 0, words);
    EXPECT_THAT(format_nagios(machine.run()), HasSubstr("Xid " + split(words, ",")[0]));
    EXPECT_EQ(machine.run().status, level);
    EXPECT_TRUE(machine.forget(uuid(0)));
    EXPECT_EQ(machine.run().status, Level::kOk);
    machine.log = xid_line(200, 0, words);
    machine.run();
    machine.log = "";
    EXPECT_EQ(machine.run().status, level);
    machine.reboot(1000);
    EXPECT_EQ(machine.run().status, Level::kOk);
  }
}

TEST(XidCodes, ALineThatCannotBeReadIsNotCheckedUntilForget) {
  for (const char* line : {"[ 5.0] NVRM: Xid (UUID:GPU-5e4c): 79, gone",
                           "[ 5.0] NVRM: Xid (PCI:0000:1b:00): code 79, gone",
                           "[ 5.0] NVRM: GPU1 Xid (PCI:0000:1b:00): 79, gone",
                           "[ 5.0] nvidia-nvswitch0: SXid 20034, gone",
                           "Jun 12 16:30:43 a kernel: NVRM: Xid (PCI:0000:1b:00): 79, gone"}) {
    Machine machine(2);
    machine.log = std::string(line) + "\n";
    const Result result = machine.run();
    EXPECT_EQ(result.status, Level::kUnknown) << line;
    EXPECT_THAT(problems_of(*result.find("xid")), ElementsAre(HasSubstr(", gone")));
    EXPECT_TRUE(machine.forget("host"));
    EXPECT_EQ(machine.run().status, Level::kOk) << line;
  }
}

TEST(XidCodes, AnSxidIsClassedByItsCodeWhateverItsLineSays) {
  Machine machine(2);
  for (const auto& [words, level] :
       {std::pair("10006, TSENSE OVERT Threshold reached. Shutting Down", Level::kCritical),
        std::pair("10004, PMGR OVERT Threshold reached. Shutting Down", Level::kCritical),
        std::pair("26006, SOE HALTED", Level::kCritical),
        std::pair("23001, Non-fatal, Link 03 ingress overflow", Level::kCritical),
        std::pair("31001, Fatal, Link 03 something new", Level::kCritical),
        std::pair("12028, Non-fatal, Link 32 egress non-posted PRIV error", Level::kWarning),
        std::pair("11004, Non-fatal, Link 32 ingress invalid ACL (First)", Level::kWarning),
        std::pair("26003, Failed to post command to SOE. Data {0x1}", Level::kWarning),
        std::pair("31001, Non-fatal, Link 03 something new", Level::kUnknown),
        std::pair("22013, Non-fatal, Link 57 Minion Link DLREQ interrupt", Level::kOk),
        std::pair("11012, Correctable, Link 03 ingress header ECC", Level::kOk),
        std::pair("10005, Thermal slowdown Disengaged", Level::kOk)}) {
    const Result result = run_new_boot(machine, sxid_line(100, words));
    EXPECT_EQ(result.status, level) << words;
    EXPECT_EQ(result.find("xid")->records.size(), 1) << words;
    EXPECT_THAT(format_nagios(result), Not(HasSubstr("recovered")));
  }
  const Result follow_ups =
      run_new_boot(machine, sxid_line(100, "20034, Severity 1 Engine instance 48") +
                                sxid_line(100, "12016, Data {0x10000000, 0x0}"));
  EXPECT_EQ(follow_ups.status, Level::kOk);
  EXPECT_THAT(follow_ups.find("xid")->records, IsEmpty());
}

TEST(XidCodes, ASwitchThatCoolsDownEndsItsWarningButNotItsShutdown) {
  Machine machine(1);
  machine.log = sxid_line(100, "10004, Thermal Slowdown Engaged | Temp higher than WARN Threshold");
  EXPECT_THAT(machine.alerts(), ElementsAre("xid " + kSwitchAddress + " warning"));
  machine.log += sxid_line(200, "10005, Thermal slowdown Disengaged");
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  machine.log += sxid_line(300, "10004, PMGR OVERT Threshold reached. Shutting Down") +
                 sxid_line(400, "10005, Thermal slowdown Disengaged");
  EXPECT_THAT(machine.alerts(), ElementsAre("xid " + kSwitchAddress + " critical"));
}

void log_task_timeout(Machine& machine, const std::string& program) {
  machine.log += xid_line(machine.greeting.uptime_seconds, 0,
                          "109, pid=7, name=" + program + ", errorString CTX SWITCH TIMEOUT");
}

TEST(XidCodes, AGameThatStallsAGeForceCardIsAWarningThatEnds) {
  Machine machine(1, {}, "NVIDIA GeForce RTX 5090");
  log_task_timeout(machine, "MainThrd");
  EXPECT_THAT(machine.alerts_after(2), ElementsAre("xid " + uuid(0) + " warning"));
  machine.greeting.uptime_seconds += 600;
  EXPECT_EQ(machine.run().status, Level::kOk);
  // A later run that cannot see the card does not bring the event back.
  machine.workspace.write("bin/behaviour", "exit 255");
  EXPECT_THAT(machine.run().find("xid")->alerts, IsEmpty());
}

TEST(XidCodes, AGamesTimeoutStaysAWarningOnASlowHostAndDoesNotExcuseAJobs) {
  Machine machine(1, {}, "NVIDIA GeForce RTX 5090");
  log_task_timeout(machine, "MainThrd");
  machine.run();
  machine.replies["nvidia.query"] = {Reply::Status::kNotRun, 0, "", "No time."};
  EXPECT_THAT(machine.alerts(), ElementsAre("xid " + uuid(0) + " warning"));
  machine.replies.clear();
  for (const char* program : {"python3", "MainThrd"}) {
    log_task_timeout(machine, program);
    EXPECT_THAT(machine.alerts(), ElementsAre("xid " + uuid(0) + " critical")) << program;
  }
}

TEST(XidCodes, TheSameTimeoutIsCriticalOnAServerInAJobOrOnACardThatStaysDown) {
  const std::string geforce = "NVIDIA GeForce RTX 5090";
  for (const auto& [model, program, field, value] : std::vector<std::array<std::string, 4>>{
           {"NVIDIA H100 80GB HBM3", "MainThrd", "pstate", "P0"},
           {geforce, "python3", "pstate", "P0"},
           {geforce, "MainThrd", "gpu_recovery_action", "Reset"},
           {geforce, "MainThrd", "temperature.gpu", "[Unknown Error]"}}) {
    Machine machine(1, {}, model);
    machine.cards[0][field] = value;
    log_task_timeout(machine, program);
    machine.greeting.uptime_seconds += 6000;
    EXPECT_THAT(machine.alerts(), testing::Contains("xid " + uuid(0) + " critical")) << value;
  }
}

TEST(XidCodes, AnOlderMemoRaisesWhatItKeptAsANoticeButNotWhatWasForgotten) {
  Machine machine(2);
  machine.log = xid_line(100, 0, "167, Timeout") + xid_line(100, 1, "119, Timeout");
  machine.state.collectors["xid"].memo = {
      1,
      "event%200000:1a:00.0/%20167 address=0000:1a:00.0 code=167 count=1 last=100\n"
      "event%200000:1b:00.0/%20119 address=0000:1b:00.0 code=119 count=1 last=100\n"
      "log boot=boot-1 seconds=100\n"};
  EXPECT_THAT(machine.alerts(), ElementsAre("xid " + uuid(0) + " critical"));
  machine.forget(uuid(0));
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(XidCodes, AnOlderMemoStillTiesAnSxidToItsCard) {
  Machine machine(2);
  machine.log = "[ 100.0] nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 48 LTSSM\n";
  machine.state.collectors["xid"].memo = {
      1, "ends%20" + uuid(0) + " ends=0%3D0000:05:00.0/48%201%3D0000:06:00.0/4%20\nends%20" +
             uuid(1) + " ends=0%3D0000:06:00.0/47%201%3D0000:06:00.0/48%20\n" +
             "log boot=boot-1 has-ends=1 seconds=0\n"};
  for (int run = 0; run < 2; ++run)
    EXPECT_THAT(machine.alerts(), ElementsAre("xid " + uuid(1) + " critical"));
}

TEST(XidCorpus, NoLogWithoutAnNvidiaFaultGivesAnEvent) {
  SKIP_WITHOUT_CORPUS();
  for (const char* path : {"amd_node-scraper/dmesg_sample.log", "leptonai_gpud/kernel/kmsg.1.log",
                           "leptonai_gpud/kernel/kmsg.2.peermem.log",
                           "leptonai_gpud/kernel/journalctl-time-format-short-iso-1.log",
                           "leptonai_gpud/kernel/journalctl-time-format-short-iso-2.log"})
    EXPECT_THAT(classes_in(recording(path)), IsEmpty()) << path;
  for (const char* path :
       {"leptonai_gpud/kernel/dmesg.0.log", "leptonai_gpud/kernel/dmesg-with-xid-119.log"})
    EXPECT_THAT(classes_in(recording(path)),
                Not(testing::Contains(testing::Pair(testing::_, "unknown"))));
}

}  // namespace
}  // namespace gpusonde::test
