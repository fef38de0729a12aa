// Faults that the driver does not announce, each beside the healthy hosts that look most like it.
#include "model/devices.hpp"
#include "output/formats/nagios.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

Strings warning_on(int card, const std::string& watch) {
  return {watch + " " + uuid(card) + " warning"};
}

void add_switches(Machine& machine, const std::string& driver = "nvidia-nvswitch") {
  for (int n = 0; n < 6; ++n)
    machine.put_on_bus(fmt::format("0000:c{}:00.0", n), "0x068000", driver);
}

const Reply kRefusedByKey{Reply::Status::kRefused, 0, "", "Install a new line."};

TEST(EccStorm, IsAWarningThatOutlastsItsJobByAnHourAndEndsWithAReset) {
  Machine machine(1);
  std::string& count = machine.cards[0]["ecc.errors.corrected.volatile.total"];
  machine.run();
  count = std::to_string(17'700 * 60);
  EXPECT_EQ(machine.alerts_after(3), warning_on(0, "ecc-storm"));
  machine.greeting.uptime_seconds += 3600;
  EXPECT_THAT(machine.alerts(), IsEmpty());
  count = "9600000000";
  machine.run();
  machine.greeting.uptime_seconds += 3600;
  EXPECT_EQ(machine.alerts(), warning_on(0, "ecc-storm"));
  count = "0";
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(EccStorm, AnOldCountASlowRiseAndARiseOverDaysAreNone) {
  Machine machine(1);
  machine.cards[0]["ecc.errors.corrected.aggregate.total"] = "9600000000";
  for (const auto& [count, pause] : {std::pair(2'000'000, 0), std::pair(2'000'300, 0),
                                     std::pair(2'090'000, 0), std::pair(2'600'000, 5 * 86400)}) {
    machine.cards[0]["ecc.errors.corrected.volatile.total"] = std::to_string(count);
    machine.greeting.uptime_seconds += pause;
    EXPECT_THAT(machine.alerts(), IsEmpty()) << count;
  }
  machine.reboot(1000);
  machine.cards[0]["ecc.errors.corrected.volatile.total"] = "3000000";
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

void stick_clock(Fields& card) {
  card["utilization.gpu"] = "96";
  card["clocks.current.sm"] = "611";
  card["clocks.max.graphics"] = "3003";
}

TEST(LowClock, TakesThreeLoadedRunsAndHoldsAtRestUntilTheClockRises) {
  Machine machine(1, {}, "NVIDIA GB10");
  stick_clock(machine.cards[0]);
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  EXPECT_EQ(machine.alerts(), warning_on(0, "low-clock"));
  machine.cards[0]["utilization.gpu"] = "0";
  machine.cards[0]["clocks.current.sm"] = "208";
  EXPECT_EQ(machine.alerts(), warning_on(0, "low-clock"));
  machine.cards[0]["clocks.current.sm"] = "2400";
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(LowClock, ALimitASettingADesktopOrALightLoadExplainsIt) {
  for (const auto& [field, value] : std::vector<std::pair<std::string, std::string>>{
           {"clocks_event_reasons.sw_power_cap", "Active"},
           {"clocks_event_reasons.sw_power_cap", "[N/A]"},
           {"clocks_event_reasons.sw_thermal_slowdown", "Active"},
           {"clocks_event_reasons.applications_clocks_setting", "Active"},
           {"clocks_event_reasons.gpu_idle", "Active"},
           {"clocks_event_reasons.hw_slowdown", "Active"},
           {"pstate", "P8"},
           {"utilization.gpu", "40"},
           {"clocks.max.graphics", "1661"}}) {
    Machine machine(1, {"runs=1"}, "NVIDIA GeForce RTX 4090");
    stick_clock(machine.cards[0]);
    machine.cards[0][field] = value;
    EXPECT_THAT(machine.alerts(), Not(Contains(StartsWith("low-clock")))) << field;
  }
}

TEST(PowerLimit, OnlyTheOddCardOfABaseboardIsAWarning) {
  const auto alerts = [](const std::string& model, const Strings& limits) {
    Machine machine(static_cast<int>(limits.size()), {}, model);
    for (size_t n = 0; n < limits.size(); ++n) machine.cards[n]["enforced.power.limit"] = limits[n];
    return machine.alerts();
  };
  const std::string h100 = "NVIDIA H100 80GB HBM3";
  EXPECT_EQ(alerts(h100, {"700", "300", "700", "700"}), warning_on(1, "power-limit"));
  EXPECT_THAT(alerts(h100, {"300", "300", "300", "300"}), IsEmpty());
  EXPECT_THAT(alerts(h100, {"300", "300", "300", "700"}), IsEmpty());
  EXPECT_THAT(alerts(h100, {"700", "680", "700", "[N/A]"}), IsEmpty());
  EXPECT_THAT(alerts("NVIDIA GeForce RTX 4090", {"450", "300", "450", "450"}), IsEmpty());
}

TEST(EccMode, OffIsAWarningOnlyBesideLikeCardsThatHaveItOn) {
  Machine machine(4);
  machine.cards[2]["ecc.mode.current"] = "Disabled";
  EXPECT_EQ(machine.alerts(), warning_on(2, "ecc-mode"));
  machine.cards[2]["name"] = "NVIDIA RTX A6000";
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.set_all("ecc.mode.current", "Disabled");
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(FabricManager, ItsDeathIsCriticalBeforeHopperAndAWarningAfterRegistration) {
  for (const auto& [state, level] : Fields{{"[N/A]", "critical"}, {"Completed", "warning"}}) {
    Machine machine(2);
    add_switches(machine);
    machine.set_all("fabric.state", state);
    EXPECT_THAT(machine.alerts(), IsEmpty());
    machine.files.erase("/proc/900/comm");
    const Result result = machine.run();
    ASSERT_THAT(headlines_of(result), ElementsAre("fabric " + uuid(0) + " " + level));
    EXPECT_THAT(result.alerts[0].action, HasSubstr("Start nvidia-fabricmanager"));
    machine.replies["nvidia.daemons"] = printed("", 1);
    EXPECT_THAT(machine.alerts(), testing::Each(HasSubstr("stale"))) << "while it is hidden";
    machine.replies.clear();
    machine.files["/proc/901/comm"] = "nv-fabricmanage\n";
    EXPECT_THAT(machine.alerts(), IsEmpty());
  }
}

TEST(FabricManager, IsNotMissedWhereItIsHiddenLateOrNotNeeded) {
  const std::map<std::string, std::function<void(Machine&)>> hosts{
      {"hidden from this account", [](Machine& m) { m.files.erase("/proc/1/comm"); }},
      {"inside a container", [](Machine& m) { m.files.erase("/proc/2/comm"); }},
      {"just after a boot", [](Machine& m) { m.reboot(20); }},
      {"key's line is older", [](Machine& m) { m.replies["nvidia.daemons"] = kRefusedByKey; }}};
  for (const auto& [words, prepare] : hosts) {
    Machine machine(2);
    add_switches(machine);
    machine.set_links({{"25"}, {"25"}});
    machine.files.erase("/proc/900/comm");
    prepare(machine);
    const Result result = machine.run();
    EXPECT_EQ(result.status, Level::kOk) << words;
    EXPECT_THAT(result.find("health")->notes, Contains(HasSubstr(words)));
  }
  Machine guest(2);
  add_switches(guest, "vfio-pci");
  guest.files.erase("/proc/900/comm");
  EXPECT_EQ(guest.run().status, Level::kOk);
  EXPECT_THAT(guest.asked, Not(Contains("nvidia.daemons")));
}

TEST(Baseboard, WithoutLinksIsCriticalOnlyBesideItsSwitchesAndWithoutMig) {
  Machine machine(2);
  machine.set_links({{}, {}});
  EXPECT_EQ(machine.run().status, Level::kOk) << "a guest";
  add_switches(machine);
  EXPECT_THAT(headlines_of(machine.run()), ElementsAre("nvlink-down " + uuid(0) + " critical"));
  machine.reboot(20);
  EXPECT_THAT(machine.alerts(), testing::Each(HasSubstr("stale")));
  machine.set_all("mig.mode.current", "Enabled");
  EXPECT_EQ(machine.run().status, Level::kOk);
}

TEST(Baseboard, IsNotCheckedIfItsBusOrItsLinksCannotBeRead) {
  for (const auto& [request, reply] : std::map<std::string, Reply>{
           {"nvidia.bus", printed("", 137)}, {"nvidia.nvlink-ends", printed("")}}) {
    Machine machine(2);
    add_switches(machine);
    machine.set_links({{}, {}});
    machine.replies[request] = reply;
    EXPECT_EQ(machine.run().status, Level::kUnknown) << request;
    machine.replies.clear();
    EXPECT_EQ(machine.run().status, Level::kCritical) << request;
  }
}

TEST(Mesh, MigFromBeforeTheFirstRunIsANoteAndDoesNotExcuseACardWithoutLinks) {
  Machine machine(4, {}, "NVIDIA A100-SXM4-40GB");
  machine.cards[3]["mig.mode.current"] = "Enabled";
  machine.set_links({{"25", "25", "down"}, {"25", "down", "25"}, {"25", "down", "down"}, {}});
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_THAT(result.find("nvlink")->notes, Contains(HasSubstr("may lead to a card in MIG mode")));
  machine.set_links({{"25", "down", "down"}, {"25", "down", "down"}, {}, {}});
  EXPECT_THAT(machine.alerts(), ElementsAre("nvlink-down " + uuid(2) + " critical"));
}

TEST(Mesh, MigOnOneCardExcusesOnlyTheLinksThatLeadToIt) {
  Machine machine(3, {}, "NVIDIA A100-SXM4-40GB");
  machine.set_links({{"25", "25"}, {"25", "25"}, {"25", "25"}});
  for (int card = 0; card < 3; ++card) {
    machine.answers["nvlink -R"] += fmt::format(
        "GPU {}: A100 (UUID: {})\n\t Link 0: Remote Device {}: Link 1\n\t Link 1: Remote Device "
        "{}: Link 0\n",
        card, uuid(card), address((card + 1) % 3), address((card + 2) % 3));
  }
  machine.run();
  machine.cards[2]["mig.mode.current"] = "Enabled";
  machine.set_links({{"25", "down"}, {"down", "25"}, {}});
  EXPECT_EQ(machine.run().status, Level::kOk);
  machine.set_links({{"down", "down"}, {"down", "down"}, {}});
  EXPECT_THAT(headlines_of(machine.run()), ElementsAre("nvlink-down " + uuid(0) + " critical"));
}

TEST(Licence, IsAskedDailyInGuestsOnlyAndSoonAgainWhileItIsMissing) {
  for (const std::string model : {"NVIDIA A100-SXM4-40GB", "NVIDIA L4", "Tesla V100-PCIE-16GB"}) {
    Machine machine(1, {}, model);
    machine.run();
    EXPECT_THAT(machine.asked, Not(Contains("nvidia.licences"))) << model;
  }
  Machine guest(1, {}, "GRID A100D-2-20C");
  const auto set_status = [&](const std::string& status) {
    guest.answers["-q"] = "GPU 00000000:1A:00.0\n        License Status : " + status + "\n";
  };
  set_status("Licensed (Expiry: 2027-1-1 0:0:0 GMT)");
  EXPECT_THAT(guest.alerts(), IsEmpty());
  set_status("Unlicensed (Restricted)");
  EXPECT_THAT(guest.alerts(), IsEmpty());
  guest.greeting.time += std::chrono::days(1);
  EXPECT_EQ(guest.alerts_after(2), warning_on(0, "vgpu-licence"));
  set_status("Borrowed");
  guest.greeting.time += std::chrono::minutes(10);
  EXPECT_THAT(format_nagios(guest.run()), HasSubstr("reads 'Borrowed'"));
  set_status("Licensed\nGPU 00000000:1A:00.0\n        License Status : Unlicensed");
  guest.greeting.time += std::chrono::days(1);
  EXPECT_THAT(format_nagios(guest.run()), HasSubstr("listed twice"));
}

TEST(Inforom, IsValidatedDailyHoldsAcrossABootAndIsNotFooledByAProcessName) {
  Machine machine(2);
  const std::string warning = "WARNING: infoROM is corrupted at gpu " + address(1) + "\n";
  machine.replies["nvidia.table"] = printed("+-----+\n" + warning + "+-----+\n");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.replies["nvidia.table"] = printed("+-----+\n" + warning, 14);
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.greeting.time += std::chrono::days(1);
  EXPECT_EQ(machine.alerts_after(2), warning_on(1, "inforom"));
  machine.reboot(1000);
  machine.replies["nvidia.table"] = {Reply::Status::kHung, 0, "", "It took too long."};
  const Result result = machine.run();
  EXPECT_EQ(alerts_of(result), warning_on(1, "inforom"));
  EXPECT_THAT(result.find("health")->notes, Contains(HasSubstr("Not checked: the infoROM")));
  machine.replies["nvidia.table"] = printed("+-----+\n");
  machine.greeting.time += std::chrono::hours(1);
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.replies["nvidia.table"] = printed("+-----+\n" + warning, 14);
  machine.forget(uuid(1));
  EXPECT_EQ(machine.alerts(), warning_on(1, "inforom"));
}

TEST(UnknownWord, IsNotCheckedAndQuotedAndLeavesTheOtherCardsFree) {
  for (const char* field :
       {"fabric.state", "fabric.health.summary", "fabric.health.bandwidth", "gpu_recovery_action",
        "remapped_rows.pending", "retired_pages.pending", "ecc.mode.current",
        "ecc.errors.uncorrected.aggregate.sram.thresholdExceeded",
        "clocks_event_reasons.hw_power_brake_slowdown", "clocks_event_reasons.hw_slowdown"}) {
    Machine machine(2, {"collectors=default,processes"});
    machine.set_all("utilization.gpu", "0");
    machine.set_all("memory.used", "0");
    machine.cards[1][field] = "Wobbly";
    const Result result = machine.run();
    EXPECT_EQ(result.status, Level::kUnknown) << field;
    EXPECT_THAT(result.alerts, IsEmpty()) << field;
    EXPECT_THAT(format_nagios(result), HasSubstr("Wobbly")) << field;
    EXPECT_EQ(devices_of(result).at(0).state, DeviceState::kFree) << field;
    EXPECT_EQ(devices_of(result).at(1).state, DeviceState::kUnknown) << field;
  }
}

TEST(UnknownWord, InAFabricStatusOrAMeasurementIsQuoted) {
  for (const auto& [field, word, status] :
       {std::tuple("fabric.status", "Insufficient Permissions", Level::kUnknown),
        std::tuple("fabric.status", "Not Supported", Level::kOk),
        std::tuple("enforced.power.limit", "[Unknown Error]", Level::kOk),
        std::tuple("ecc.errors.corrected.volatile.total", "[Unknown Error]", Level::kOk)}) {
    Machine machine(1);
    machine.cards[0]["fabric.state"] = "Completed";
    machine.cards[0][field] = word;
    const Result result = machine.run();
    EXPECT_EQ(result.status, status) << field;
    EXPECT_THAT(format_nagios(result), HasSubstr(word)) << field;
  }
}

TEST(UnknownWord, InALinksStateOrCountIsNotCheckedAndQuoted) {
  for (const char* line : {"Training", "Fault", "25 GB/s\n\t Link 0: Wobbles: 3"}) {
    Machine machine(1);
    machine.answers["nvlink -s"] =
        "GPU 0: NVIDIA H100 (UUID: " + uuid(0) + ")\n\t Link 0: " + line + "\n";
    const Result result = machine.run();
    EXPECT_EQ(result.status, Level::kUnknown) << line;
    EXPECT_THAT(format_nagios(result), HasSubstr("link 0 reads '")) << line;
  }
}

TEST(Slurm, AJobThatIsNamedByItsSluidHidesCardsAndNamesItsProcesses) {
  const std::string cgroup =
      "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0/user/task_0\n";
  Machine machine(4, {"collectors=default,processes"});
  machine.run();
  machine.cards.resize(1);
  machine.files["/proc/self/cgroup"] = cgroup;
  machine.workspace.write("bin/apps", uuid(0) + ", 70, 100, python3\n");
  machine.replies["nvidia.owners"] = printed("70 5 ada " + cgroup);
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(text_of(result, "processes", uuid(0) + "/70", "job"), "s5K1KKYAYG5D00");
  machine.files["/proc/self/cgroup"] = "0::/system.slice/slurmstepd.scope/system\n";
  EXPECT_EQ(machine.run().status, Level::kCritical);
}

class LeakedMemory : public testing::Test {
 protected:
  LeakedMemory() {
    machine.cards[0]["utilization.gpu"] = "0";
    machine.cards[0]["memory.used"] = "9000";
    machine.answers["-q -d PIDS"] = "    Processes : None\n";
    machine.replies["nvidia.owners"] = printed("", 1);
  }

  Strings alerts_hours_later() {
    machine.run();
    machine.greeting.uptime_seconds += 2 * 3600;
    return machine.alerts();
  }

  Machine machine{1, {"collectors=default,processes"}};
};

TEST_F(LeakedMemory, WithNoProcessTakesHoursAndEndsWhenItIsFreed) {
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
  EXPECT_EQ(alerts_hours_later(), warning_on(0, "leaked-memory"));
  machine.cards[0]["memory.used"] = "4";
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST_F(LeakedMemory, OfAProcessThatIsGoneTakesTwoRuns) {
  machine.workspace.write("bin/apps", uuid(0) + ", 70, 8990, [Not Found]\n");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  EXPECT_EQ(machine.alerts(), warning_on(0, "leaked-memory"));
  machine.replies["nvidia.owners"] = printed("70 5 ada -\n");
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST_F(LeakedMemory, IsNoneWhereProcessesAreHiddenOrDrawOrTheAmountChanges) {
  machine.answers["-q -d PIDS"] = "    Processes\n        Process ID : 1720\n  Name : None\n";
  EXPECT_THAT(alerts_hours_later(), IsEmpty());
  machine.answers["-q -d PIDS"] = "    Processes : None\n";
  machine.cards[0]["name"] = "NVIDIA GH200 480GB";
  EXPECT_THAT(alerts_hours_later(), IsEmpty());
  machine.cards[0]["name"] = "NVIDIA H100 80GB HBM3";
  machine.run();
  machine.greeting.uptime_seconds += 2 * 3600;
  machine.cards[0]["memory.used"] = "9100";
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.files.erase("/proc/2/comm");
  EXPECT_THAT(alerts_hours_later(), IsEmpty());
  machine.workspace.write("bin/apps", uuid(0) + ", 70, 8990, [Not Found]\n");
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
}

}  // namespace
}  // namespace gpusonde::test
