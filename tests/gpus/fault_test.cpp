// A sick GPU never reads as OK, and one cause gives one alert.
#include <tuple>

#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string kLostOld =
    "Unable to determine the device handle for GPU 0000:04:00.0: Unknown Error\n";
const std::string kLostNew =
    "Unable to determine the device handle for GPU1: 0000:04:00.0: Unknown Error\n";
const std::string kLostReboot =
    "Unable to determine the device handle for GPU 0000:04:00.0: GPU is lost.  Reboot the system "
    "to "
    "recover this GPU\n\n\n";
const Reply kDriverDown = printed(
    "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. Make sure that "
    "the "
    "latest NVIDIA driver is installed and running.\n\n",
    9);
const Reply kHung{Reply::Status::kHung, 0, "", "nvidia-smi did not finish."};

std::string critical(const std::string& watch, const std::string& instance) {
  return watch + " " + instance + " critical";
}

void answer_for_the_others(ScriptedHost& host) {
  host.replies["nvidia.list"] =
      printed("GPU 0: A100 (UUID: " + uuid(0) + ")\n  MIG 1g.5gb Device 0: x\n" + kLostOld +
                  "GPU 2: A100 (UUID: " + uuid(2) + ")\n",
              255);
  host.replies["nvidia.query-some " + kNewFields + " 0,2"] = printed(row(0) + row(2));
  host.replies["nvidia.query-one " + kNewFields + " 0"] = printed(row(0));
  host.replies["nvidia.query-one " + kNewFields + " 2"] = printed(row(2));
}

TEST(GpuLost, WhenItFailsTheWholeQueryTheOthersAreAskedAtOnceOrUnderAnOlderKeyOneByOne) {
  for (const bool has_older_key : {false, true}) {
    ScriptedHost host;
    answer_for_the_others(host);
    if (has_older_key)
      host.replies["nvidia.query-some " + kNewFields + " 0,2"].status = Reply::Status::kRefused;
    const Result result = host.run(printed(kLostReboot, 15));
    EXPECT_EQ(outcome_of(result), "ok");
    EXPECT_EQ(result.collections[0].records.size(), 2);
    EXPECT_THAT(alerts_of(result), ElementsAre(critical("fault", "0000:04:00.0")));
    EXPECT_THAT(result.alerts[0].action, HasSubstr("reboot"));
    EXPECT_EQ(host.asked.size(), has_older_key ? 7 : 5);
  }
}

TEST(GpuLost, IsNamedByTheUuidThatTheDriverStillHas) {
  ScriptedHost host;
  answer_for_the_others(host);
  host.replies["nvidia.cards"] =
      printed("/proc/driver/nvidia/gpus/0000:04:00.0/information:GPU UUID: \t " + uuid(1) + "\n" +
              "/proc/driver/nvidia/gpus/0001:04:00.0/information:GPU UUID: \t " + uuid(2) + "\n");
  const Result result = host.run(printed(kLostOld, 255));
  EXPECT_THAT(alerts_of(result), ElementsAre(critical("fault", uuid(1))));
  EXPECT_THAT(result.alerts[0].message, HasSubstr("PCI 0000:04:00.0"));
}

TEST(GpuLost, IsNamedAsTheOnlyKnownCardThatIsAbsent) {
  ScriptedHost host;
  host.run(rows(3));
  answer_for_the_others(host);
  host.replies["nvidia.cards"] =
      printed("/proc/driver/nvidia/gpus/0000:04:00.0/information:GPU UUID: GPU-?\?\?-?\?\?\n");
  EXPECT_THAT(alerts_of(host.run(printed(kLostOld, 15))), ElementsAre(critical("fault", uuid(1))));
}

TEST(GpuLost, BesideGoodRowsOnEitherStreamWithAnyExitCode) {
  for (const int exit_code : {0, 15, 255}) {
    for (const Reply& reply : {printed(row(0) + kLostNew + row(2), exit_code),
                               printed(row(0) + row(2), exit_code, kLostNew)}) {
      ScriptedHost host;
      host.run(rows(3));
      const Result result = host.run(reply);
      EXPECT_EQ(result.collections[0].records.size(), 2);
      EXPECT_THAT(alerts_of(result), ElementsAre(critical("fault", uuid(1))));
      EXPECT_THAT(result.collections[0].problems, IsEmpty());
      EXPECT_THAT(alerts_of(host.run(rows(3))), IsEmpty());
    }
  }
}

TEST(GpuLost, TheOnlyCardIsAFaultAndNotNoGpu) {
  ScriptedHost host;
  const Result result = host.run(printed(kLostOld + "No devices were found\n", 6));
  EXPECT_EQ(outcome_of(result), "failed/gpu-lost");
  EXPECT_THAT(alerts_of(result), ElementsAre(critical("fault", "0000:04:00.0")));
}

TEST(GpuLost, ExitCode15IsEnough) {
  ScriptedHost host;
  EXPECT_THAT(alerts_of(host.run(printed(row(0), 15))), ElementsAre(critical("fault", "host")));
}

TEST(GpuLost, FoldsTheMissingAlertsUnderIt) {
  ScriptedHost host({"watch:missing:expect=" + uuid(1), "watch:missing:expect-count=2"});
  host.run(rows(2));
  EXPECT_THAT(alerts_of(host.run(row(0) + kLostNew)),
              ElementsAre(critical("fault", uuid(1)), critical("missing", uuid(1)) + " folded",
                          critical("missing", "host") + " folded"));
}

TEST(GpuLost, CountsAsVanishedWhenFaultIsOff) {
  ScriptedHost host({"watch:fault:enabled=false"});
  host.run(rows(2));
  EXPECT_THAT(alerts_of(host.run(row(0) + kLostNew)), ElementsAre(critical("vanished", uuid(1))));
}

TEST(GpuFault, CellsThatTheDriverMarks) {
  for (const char* cells : {"[N/A], [N/A], [N/A], [GPU requires reset], [N/A], [N/A], [N/A]",
                            "37, 1, 2, 54, 9, Not Active, [GPU requires reset]",
                            "[GPU is lost], 1, 2, 54, 9, Not Active, 0",
                            "[Unknown Error], [N/A], [N/A], [N/A], [Unknown Error], [N/A], [N/A]",
                            "[Unknown Error], 1, 2, [Unknown Error], ERR!, [Unknown Error], 0"}) {
    ScriptedHost host;
    EXPECT_THAT(alerts_of(host.run(row(0) + row_with(1, cells))),
                ElementsAre(critical("fault", uuid(1))))
        << cells;
  }
}

TEST(GpuLost, IsNotNamedAfterACardThatVanishedBefore) {
  ScriptedHost host;
  host.run(rows(3));
  host.run(row(0) + "1" + row(2).substr(1));
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(alerts_of(host.run(row(0) + kLostNew)),
                ElementsAre(critical("fault", uuid(2)), critical("vanished", uuid(1))));
  }
}

TEST(GpuFault, AResetThatIsAskedForInAnyWay) {
  for (const Reply& reply :
       {printed(row(0), 0, "GPU 00000000:05:00.0: GPU requires reset\n"), printed(row(0), 16),
        printed(
            row(0) +
            "1, [N/A], [N/A], [N/A], [N/A], [N/A], [GPU requires reset], [N/A], [N/A], [N/A]\n")}) {
    ScriptedHost host;
    const Result result = host.run(reply);
    ASSERT_EQ(result.status, Level::kCritical);
    EXPECT_THAT(result.alerts[0].message, HasSubstr("needs a reset"));
  }
}

TEST(Fault, TheExitCodesForPowerCablesAndInterruptsAreCritical) {
  for (const int code : {8, 10, 11})
    EXPECT_EQ(ScriptedHost().run(printed("", code)).status, Level::kCritical);
}

TEST(Vanished, NotWhenTheReplyMayBeIncomplete) {
  const std::string inforom = "WARNING: infoROM is corrupted at gpu 0000:00:1E.0\n";
  for (const Reply& reply :
       {printed(row(0) + inforom, 139), printed(row(0) + inforom, 13),
        printed(row(0), 0,
                "Unable to determine the device handle for GPU1: Insufficient Permissions\n")}) {
    ScriptedHost host;
    host.run(rows(2));
    const Result result = host.run(reply);
    EXPECT_THAT(alerts_of(result), testing::Each(testing::Not(HasSubstr("vanished"))));
    EXPECT_EQ(result.collections[0].problems.size(), 1);
  }
}

TEST(GpuFault, ACardThatStopsServingItsReadings) {
  ScriptedHost host;
  host.run(row(0));
  const std::string silent = row_with(0, "[N/A], [N/A], [N/A], [N/A], [N/A], [N/A], [N/A]");
  EXPECT_THAT(alerts_of(host.run(silent)), ElementsAre(critical("fault", uuid(0))));
  EXPECT_THAT(alerts_of(host.run(silent)), ElementsAre(critical("fault", uuid(0))));
  EXPECT_THAT(alerts_of(host.run(row(0))), IsEmpty());
}

TEST(GpuFault, ACorruptInforomIsAWarningAndKeepsTheRows) {
  for (const int exit_code : {0, 14}) {
    ScriptedHost host;
    const Result result = host.run(
        printed(rows(2) + "WARNING: infoROM is corrupted at gpu 0000:00:1E.0\n", exit_code));
    EXPECT_EQ(result.collections[0].records.size(), 2);
    EXPECT_THAT(alerts_of(result), ElementsAre("fault 0000:00:1e.0 warning"));
  }
}

TEST(GpuFault, NvidiaSmiHungForTwoRuns) {
  ScriptedHost host;
  host.run(row(0));
  const Result first = host.run(kHung);
  EXPECT_EQ(outcome_of(first), "failed/hung");
  EXPECT_EQ(first.status, Level::kUnknown);
  EXPECT_THAT(first.collections[0].records, IsEmpty());
  EXPECT_EQ(first.pending.size(), 1);
  EXPECT_THAT(alerts_of(host.run(kHung)), ElementsAre(critical("fault", "host")));
  EXPECT_EQ(host.run(row(0)).status, Level::kOk);
}

TEST(ToolFailure, IsNamedWithTheToolsWords) {
  const std::vector<std::tuple<Reply, std::string, std::string>> cases{
      {kDriverDown, "misconfigured/driver-not-loaded", "couldn't communicate"},
      {printed("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: "
               "535.1\n",
               18),
       "misconfigured/driver-mismatch", "Reboot"},
      {printed("", 127, "sh: 1: nvidia-smi: not found\n"), "misconfigured/nvidia-smi-missing",
       "not found"},
      {printed("No devices were found\n", 6), "misconfigured/no-gpu", "No devices"},
      {printed("", 255, "Failed to initialize NVML: Unknown Error\n"), "failed/unreadable",
       "NVML: Unknown Error"},
      {printed(""), "failed/unreadable", "printed nothing"}};
  for (const auto& [reply, outcome, words] : cases) {
    ScriptedHost host;
    host.replies["nvidia.help"] = printed("", reply.exit_code);
    const Result result = host.run(reply);
    EXPECT_EQ(outcome_of(result), outcome);
    EXPECT_THAT(result.collections[0].failure->message(), HasSubstr(words));
    EXPECT_EQ(result.status, Level::kUnknown) << outcome;
  }
}

TEST(ToolFailure, IsOneFaultWhereGpusWereSeenBefore) {
  for (const Reply& reply : {kDriverDown, printed("No devices were found\n", 6)}) {
    ScriptedHost host({"watch:missing:expect-count=8"});
    host.run(rows(8));
    EXPECT_THAT(alerts_of(host.run(reply)), ElementsAre(critical("fault", "host")));
  }
}

TEST(ToolFailure, ADeadDriverWaitsFiveMinutesAfterABoot) {
  ScriptedHost host;
  host.run(rows(2));
  host.reboot(299);
  EXPECT_THAT(alerts_of(host.run(kDriverDown)), IsEmpty());
  host.greeting.uptime_seconds = 300;
  EXPECT_EQ(host.run().status, Level::kCritical);
}

TEST(Vanished, NamesTheCardAndHoldsUntilItReturns) {
  ScriptedHost host;
  host.run(rows(4));
  const Result result = host.run(row(0) + row(1) + row(3));
  EXPECT_THAT(alerts_of(result), ElementsAre(critical("vanished", uuid(2))));
  EXPECT_THAT(result.alerts[0].message, HasSubstr("GPU 2"));
  host.reboot(1000);
  const Result later = host.run();
  EXPECT_THAT(alerts_of(later), ElementsAre(critical("vanished", uuid(2))));
  EXPECT_EQ(later.alerts[0].since, result.time);
  EXPECT_THAT(alerts_of(host.run(rows(4))), IsEmpty());
}

TEST(Vanished, ForgetAcceptsOneRemoval) {
  ScriptedHost host;
  host.run(rows(3));
  host.run(row(0));
  EXPECT_TRUE(host.forget(uuid(1)));
  EXPECT_FALSE(host.forget(uuid(1)));
  EXPECT_THAT(alerts_of(host.run()), ElementsAre(critical("vanished", uuid(2))));
}

TEST(Vanished, ASwappedCardIsLearnedSilently) {
  ScriptedHost host;
  host.run(rows(2));
  EXPECT_THAT(alerts_of(host.run(row(0) + row(7))), IsEmpty());
  EXPECT_THAT(alerts_of(host.run(row(0))), ElementsAre(critical("vanished", uuid(7))));
  EXPECT_THAT(alerts_of(host.run(row(0) + row(8))), IsEmpty());
}

TEST(Vanished, WaitsAfterABootForAsLongAsIsSet) {
  ScriptedHost host({"collector:gpus:boot-grace=10m"});
  host.run(rows(2));
  host.reboot(599);
  EXPECT_THAT(alerts_of(host.run(row(0))), IsEmpty());
  host.greeting.uptime_seconds = 601;
  EXPECT_THAT(alerts_of(host.run()), ElementsAre(critical("vanished", uuid(1))));
}

TEST(Vanished, NotForCardsThatASlurmJobHides) {
  ScriptedHost host({"watch:missing:expect-count=4"});
  host.run(rows(4));
  host.replies["nvidia.cgroup"] = printed(
      "/proc/self/cgroup:0::/system.slice/slurmstepd.scope/job_812/step_extern/user/task_0\n");
  const Result result = host.run(row(2));
  EXPECT_THAT(alerts_of(result), IsEmpty());
  EXPECT_THAT(result.collections[0].notes, ElementsAre(HasSubstr("Slurm")));
  EXPECT_THAT(alerts_of(host.run(printed("No devices were found\n", 6))), IsEmpty());
}

}  // namespace
}  // namespace gpusonde::test
