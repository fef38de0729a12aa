#include <fstream>

#include "output/formats/nagios.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Strings critical_on(int card) {
  return {"xid " + uuid(card) + " critical"};
}

std::string flood(double from_seconds, int lines) {
  std::string text;
  for (int n = 0; n < lines; ++n)
    text += xid_line(from_seconds + n * 0.0001, 0,
                     fmt::format("45, pid=7, name=python3, Ch {:08x}", n));
  return text;
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long lines of a log.
TEST(Xid, EachLayoutIsTiedToItsCard) {
  for (const std::string& line :
       Strings{"[  12.000001] NVRM: Xid (PCI:0000:1b:00): 79, pid='<unknown>', name=<unknown>, GPU "
               "has fallen off the bus.",
               "[  12.000001] NVRM: Xid (0000:1b:00): 79, GPU has fallen off the bus.",
               "[  12.000001] [  T4242] NVRM: Xid (PCI:0000:1b:00): 48, pid=7062, An error",
               "<4>[  12.000001] NVRM: Xid (PCI:0000:1b:00 GPU-I:05 GPU-CI:00): 95, pid=7, "
               "name=ray::WorkerDict, Uncontained",
               "4,3964,206764307,-;NVRM: Xid (PCI:0000:1B:00): 120, GSP task exception",
               "2025-01-02T15:20:12+0800 gpu017 kernel: NVRM: Xid (PCI:0000:1b:00): 119, Timeout",
               "[  12.000001] NVRM: GPU 0000:1b:00.0: GPU has fallen off the bus.",
               "NVRM: Xid (PCI:0000:1b:00): 149, NETIR Fatal XC0 i0 Link -1 (0x000fe406 0x0)"}) {
    Machine machine(2);
    machine.log = line + "\n";
    EXPECT_EQ(machine.alerts(), critical_on(1)) << line;
  }
}
// NOLINTEND(bugprone-suspicious-missing-comma)

TEST(Xid, ThreeLinesWithoutANumberAreOneXid79) {
  Machine machine(2);
  machine.log =
      "[ 1843.308145] NVRM: The NVIDIA GPU 0000:1b:00.0\n"
      "               NVRM: (PCI ID: 10de:26b5) installed in this system has\n"
      "               NVRM: fallen off the bus and is not responding to commands.\n";
  EXPECT_EQ(machine.alerts(), critical_on(1));
  EXPECT_EQ(text_of(machine.run(), "xid", uuid(1) + "/xid-79", "events"), "1");
}

TEST(Xid, WhatAUserGetsIntoTheLogIsNoEvent) {
  Machine machine(2);
  machine.log =
      "[ 5.0] audit: type=1400 name=\"/tmp/NVRM: Xid (PCI:0000:1b:00): 79, x\"\n"
      "[ 6.0] a kernel: x NVRM: Xid (PCI:0000:1b:00): 79, x\n"
      "[ 7.0] NVRM: The NVIDIA GPU 0000:1b:00.0 is fine\n[ 8.0] job[7]: NVRM: fallen off the "
      "bus\n" +
      xid_line(9, 0, "31, pid=7, name=x): 79, \x1b[2J|, MMU Fault");
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(result.find("xid")->records.size(), 1);
}

TEST(Xid, ApplicationsAndNoticesRaiseNothingUnlessAskedTo) {
  Machine machine(1);
  const double now = machine.greeting.uptime_seconds;
  machine.log = xid_line(now, 0, "13, Graphics Exception") +
                xid_line(now, 0, "31, pid=7, name=python3, MMU Fault") +
                xid_line(now, 0, "43, pid=7, name=python3, Ch 8") +
                xid_line(now, 0, "145, RLW Nonfatal XC0 i0 Link 03");
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(text_of(result, "xid", uuid(0) + "/xid-31", "class"), "application");
  machine.configure({"collectors=default", "watch:xid-application:enabled=true"});
  EXPECT_THAT(machine.alerts(), ElementsAre("xid-application " + uuid(0) + " warning"));
  machine.greeting.uptime_seconds += 600;
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(Xid, EachEventCountsOnceWhileTheLogGrowsAndWraps) {
  Machine machine(1);
  const auto events = [&] { return text_of(machine.run(), "xid", uuid(0) + "/xid-13", "events"); };
  machine.log = xid_line(100, 0, "13, a") + xid_line(100.5, 0, "13, b");
  EXPECT_EQ(events(), "1");
  EXPECT_EQ(events(), "1");
  machine.log += xid_line(200, 0, "13, c");
  EXPECT_EQ(events(), "2");
  machine.log = xid_line(300, 0, "13, d");
  EXPECT_EQ(events(), "3");
}

TEST(Xid, AnAlertOutlastsItsLineAndEndsWithTheBoot) {
  Machine machine(1);
  machine.log = xid_line(5000, 0, "48, DBE");
  machine.run();
  machine.log = "";
  EXPECT_EQ(machine.alerts(), critical_on(0));
  machine.reboot(1000);
  machine.dmesg_is_allowed = false;
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.dmesg_is_allowed = true;
  machine.log = xid_line(900, 0, "48, DBE");
  EXPECT_EQ(machine.alerts(), critical_on(0));
}

TEST(Xid, ForgettingEndsAnAlertThoughItsLineIsStillThere) {
  for (const std::string& what : {uuid(0), std::string()}) {
    Machine machine(1);
    machine.log = xid_line(100, 0, "119, Timeout");
    machine.run();
    EXPECT_TRUE(machine.forget(what));
    EXPECT_THAT(machine.alerts_after(2), IsEmpty());
    machine.log += xid_line(200, 0, "119, Timeout");
    EXPECT_EQ(machine.alerts(), critical_on(0));
  }
}

TEST(Xid, AResetEndsTheAlertOfThatCardAlone) {
  for (const auto& [field, sick] :
       Fields{{"clocks_event_reasons_counters.sw_power_cap", "99000000000"},
              {"ecc.errors.uncorrected.volatile.total", "2"},
              {"remapped_rows.pending", "Yes"},
              {"gpu_recovery_action", "Reset"}}) {
    Machine machine(2);
    machine.cards[0][field] = sick;
    machine.log = xid_line(100, 0, "48, DBE") + xid_line(100, 1, "119, Timeout");
    EXPECT_EQ(headlines_of(machine.run()).size(), 2);
    machine.cards[0] = healthy_card(0);
    EXPECT_EQ(machine.alerts_after(2), critical_on(1)) << field;
  }
  Machine machine(1);
  machine.log = xid_line(100, 0, "119, Timeout");
  machine.run();
  machine.log += xid_line(
      200, 0, "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)");
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(Xid, TheEndOfADrainOrAFailedReadIsNoReset) {
  Machine machine(1);
  machine.log = xid_line(100, 0, "64, Row Remapper Error");
  machine.cards[0]["gpu_recovery_action"] = "Drain P2P";
  machine.cards[0]["pstate"] = "[GPU requires reset]";
  machine.run();
  machine.cards[0]["gpu_recovery_action"] = "None";
  machine.cards[0]["pstate"] = "[Unknown Error]";
  machine.log +=
      xid_line(200, 0, "154, GPU recovery action changed from 0x3 (Drain P2P) to 0x0 (None)");
  EXPECT_EQ(machine.alerts(), critical_on(0));
  machine.cards[0]["gpu_recovery_action"] = "Reboot";
  EXPECT_THAT(machine.run().alerts.at(0).action, HasSubstr("reboot it, as the driver asks"));
}

TEST(Xid, OneCardsFloodDoesNotHideAnothersEvent) {
  for (const auto& [words, lines] :
       {std::pair("150, RLW Nonfatal XC0", 3000), std::pair("119, Timeout", 500)}) {
    Machine machine(2);
    machine.log = xid_line(1, 1, "64, Row Remapper Error");
    for (int line = 0; line < lines; ++line) machine.log += xid_line(10 + line, 0, words);
    EXPECT_THAT(machine.alerts(), testing::Contains(critical_on(1)[0])) << words;
  }
}

TEST(Xid, AFloodIsGroupedAndHidesNoHardwareEvent) {
  Machine machine(1);
  const int most_code = 200;
  for (int code = 0; code < most_code; code += 40) {
    for (int n = code; n < code + 40; ++n)
      machine.log +=
          xid_line(code + 1, 0, fmt::format("{}, X {}", n, n >= 144 && n <= 150 ? "Fatal" : ""));
    machine.run();
  }
  Machine flooded(1);
  flooded.log = machine.log + flood(500, 10'000);
  const Result all = machine.run();
  const Result result = flooded.run();
  size_t hardware = 0;
  for (int code = 0; code < most_code; ++code) {
    const std::string instance = uuid(0) + "/xid-" + std::to_string(code);
    if (text_of(all, "xid", instance, "class") != "hardware") continue;
    EXPECT_EQ(text_of(result, "xid", instance, "events"), "1") << code;
    ++hardware;
  }
  EXPECT_EQ(hardware, 32);
  EXPECT_EQ(text_of(result, "xid", uuid(0) + "/xid-45", "events"), "1");
  EXPECT_EQ(alerts_of(result), critical_on(0));
  flooded.run();
  EXPECT_THAT(flooded.asked, Not(testing::Contains("nvidia.dmesg-flood")));
}

TEST(Xid, AHundredMegabytesOfLogSendNoMoreThanAFewLines) {
  Machine machine(1, {"collectors=xid", "timeout=170"});
  machine.log = xid_line(1, 0, "79, GPU has fallen off the bus.") + flood(10, 200);
  machine.run();
  const size_t small = machine.bytes;

  Machine large(1, {"collectors=xid", "timeout=170"});
  large.log = machine.log;
  const std::string block = flood(20, 1000) + std::string(1'000'000, 'x') + "\n";
  std::ofstream more(large.workspace.path("log.more"));
  for (size_t written = 0; written < 100'000'000; written += block.size()) more << block;
  more.close();
  EXPECT_EQ(large.alerts(), critical_on(0));
  EXPECT_LE(large.bytes, small + 100);
  EXPECT_LT(large.bytes, 10'000);
}

TEST(Xid, TheJournalStandsInForDmesgAndItsSilenceIsNoHealth) {
  Machine machine(1);
  machine.dmesg_is_allowed = false;
  machine.log = xid_line(100, 0, "79, GPU has fallen off the bus.");
  const Result denied = machine.run();
  EXPECT_EQ(outcome_of(denied, "xid"), "skipped/no-permission");
  EXPECT_EQ(denied.status, Level::kOk);
  EXPECT_THAT(format_nagios(denied),
              HasSubstr("not checked xid: This account cannot read the kernel log"));
  machine.configure({"collectors=xid"});
  EXPECT_EQ(machine.run().status, Level::kUnknown);
  machine.journal_is_allowed = true;
  EXPECT_EQ(machine.alerts(), critical_on(0));
}

TEST(Xid, AnSxidIsTiedToTheCardThatItsPortLedToBeforeItFailed) {
  Machine machine(2);
  for (const int card : {0, 1}) {
    machine.answers["nvlink -R"] += fmt::format(
        "GPU {}: NVIDIA H100 (UUID: {})\n\t Link 0: Remote Device 00000000:06:00.0: Link {}\n",
        card, uuid(card), card == 0 ? 4 : 48);
  }
  machine.run();
  machine.answers.erase("nvlink -R");
  const std::string head = "[ 100.0] nvidia-nvswitch1: SXid (PCI:0000:06:00.0): ";
  machine.log = head + "12021, Non-fatal, Link 4 egress input ECC error limit\n" + head +
                "12021, Severity 0 Engine instance 4\n";
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.log += head + "20034, Fatal, Link 48 LTSSM Fault Up\n" + head +
                 "20034, Data {0x10000000, 0x10000000}\n";
  const Result result = machine.run();
  ASSERT_EQ(alerts_of(result), critical_on(1));
  EXPECT_THAT(result.alerts[0].message, HasSubstr("at NVSwitch 0000:06:00.0, port 48: SXid 20034"));
  EXPECT_EQ(result.find("xid")->records.size(), 2);
  machine.log += "[ 101.0] nvidia-nvswitch2: SXid (PCI:0000:07:00.0): 22003, Fatal, Minion halt\n";
  EXPECT_THAT(machine.alerts(), testing::Contains("xid 0000:07:00.0 critical"));
}

}  // namespace
}  // namespace gpusonde::test
