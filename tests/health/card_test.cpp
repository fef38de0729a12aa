// The watches of `health` on single cards.
#include "model/devices.hpp"
#include "output/formats/json.hpp"
#include "output/formats/nagios.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Strings on(int card, const std::string& watch, const std::string& level) {
  return {watch + " " + uuid(card) + " " + level};
}

TEST(Health, EachSignOfTheDriverRaisesItsWatchAtOnceAndClears) {
  struct Case {
    const char* field;
    const char* value;
    const char* watch;
    const char* level;
    const char* advice;
  };
  Machine machine(2);
  machine.set_all("retired_pages.pending", "No");
  machine.set_all("retired_pages.double_bit.count", "0");
  machine.set_all("fabric.health.summary", "Healthy");
  machine.set_all("fabric.health.bandwidth", "Full");
  for (const Case& one : std::vector<Case>{
           {"gpu_recovery_action", "Reset", "recovery", "critical", "reset"},
           {"gpu_recovery_action", "Reboot", "recovery", "critical", "Drain the host"},
           {"gpu_recovery_action", "Drain P2P", "recovery", "critical", "together with others"},
           {"gpu_recovery_action", "Recover IMEX Domain", "recovery", "critical", "nvidia-imex"},
           {"pstate", "[GPU requires reset]", "recovery", "critical", "reset"},
           {"fan.speed", "[GPU is lost]", "recovery", "critical", "reboot"},
           {"remapped_rows.pending", "Yes", "row-remap", "warning", "reset"},
           {"remapped_rows.failure", "Yes", "row-remap", "critical", "replaced"},
           {"ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", "Yes", "row-remap",
            "critical", "replaced"},
           {"retired_pages.pending", "Yes", "retired-pages", "warning", "reset"},
           {"retired_pages.double_bit.count", "63", "retired-pages", "critical", "replaced"},
           {"clocks_event_reasons.hw_power_brake_slowdown", "Active", "power-brake", "warning",
            "power supplies"},
           {"clocks_event_reasons.hw_thermal_slowdown", "Active", "thermal-slowdown", "warning",
            "cooling"},
           {"fabric.state", "In Progress", "fabric", "critical", "fabricmanager"},
           {"fabric.status", "Insufficient Resources", "fabric", "critical", "fabricmanager"},
           {"fabric.health.summary", "Unhealthy", "fabric", "critical", "fabricmanager"},
           {"fabric.health.bandwidth", "Degraded", "fabric", "warning", "fabricmanager"}}) {
    SCOPED_TRACE(std::string(one.field) + " " + one.value);
    const Fields before = machine.cards[1];
    machine.cards[1][one.field] = one.value;
    const Result result = machine.run();
    ASSERT_EQ(alerts_of(result), on(1, one.watch, one.level));
    EXPECT_THAT(result.alerts[0].action, HasSubstr(one.advice));
    EXPECT_EQ(devices_of(result).at(1).state, DeviceState::kSick);
    machine.cards[1] = before;
    EXPECT_THAT(machine.alerts(), IsEmpty());
  }
}

TEST(Health, AnOlderDriverTellsOfResetsAndRemapsInItsOwnWay) {
  Machine machine(1);
  machine.cards[0].erase("gpu_recovery_action");
  machine.cards[0]["reset_status.reset_required"] = "Yes";
  for (const auto& [field, value] : machine.cards[0]) {
    if (!field.starts_with("remapped")) machine.help += "\"" + field + "\"\n";
  }
  EXPECT_EQ(machine.alerts(), on(0, "recovery", "critical"));
  machine.cards[0]["reset_status.reset_required"] = "No";
  machine.cards[0]["remapped_rows.pending"] = "1";
  machine.cards[0]["remapped_rows.failure"] = "0";
  EXPECT_EQ(machine.alerts(), on(0, "row-remap", "warning"));
  EXPECT_THAT(machine.workspace.read("bin/calls"), HasSubstr("--query-remapped-rows"));
}

TEST(Health, AFieldThatTheDriverDropsIsAskedForNoMore) {
  Machine machine(1);
  machine.run();
  machine.cards[0].erase("fan.speed");
  EXPECT_EQ(machine.run().status, Level::kOk);
  machine.run();
  EXPECT_THAT(machine.workspace.read("bin/calls"), Not(HasSubstr("fan.speed")));
}

TEST(Health, AnAlertStaysStaleWhileItsCellIsSilentUntilAReboot) {
  Machine machine(1);
  machine.cards[0]["remapped_rows.pending"] = "Yes";
  machine.run();
  machine.cards[0]["remapped_rows.pending"] = "[N/A]";
  EXPECT_EQ(machine.alerts_after(2), on(0, "row-remap", "warning stale"));
  machine.reboot(1000);
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(Health, OnlyTheCellThatRaisedAnAlertCanClearIt) {
  for (const auto& [field, value] :
       Fields{{"gpu_recovery_action", "Reset"},
              {"fabric.health.summary", "Unhealthy"},
              {"ecc.errors.uncorrected.aggregate.sram.thresholdExceeded", "Yes"},
              {"retired_pages.double_bit.count", "63"}}) {
    Machine machine(1);
    machine.cards[0]["retired_pages.pending"] = "No";
    machine.cards[0][field] = value;
    machine.run();
    machine.cards[0][field] = "[N/A]";
    EXPECT_THAT(machine.alerts(), ElementsAre(testing::EndsWith("critical stale"))) << field;
  }
}

TEST(Health, ASideCommandThatFailsIsUnknownAndIsTriedAgain) {
  for (const std::string request : {"nvidia.report", "nvidia.temperatures", "nvidia.remaps",
                                    "nvidia.nvlink", "nvidia.link-errors", "nvidia.topology"}) {
    Machine machine(2, {"collectors=default,inventory"});
    machine.set_links({{"25"}, {"25"}});
    machine.cards[0].erase("remapped_rows.pending");
    const Reply refused{Reply::Status::kRefused, 0, "", ""};
    if (request == "nvidia.temperatures") machine.replies["nvidia.report"] = refused;
    if (request == "nvidia.link-errors") machine.replies["nvidia.nvlink"] = refused;
    const bool is_garbled = request == "nvidia.remaps" || request == "nvidia.nvlink";
    machine.replies[request] = printed("garbage\n", is_garbled ? 0 : 139);
    machine.run();
    EXPECT_EQ(machine.run().status, Level::kUnknown) << request;
    machine.replies.clear();
    EXPECT_EQ(machine.run().status, Level::kOk) << request;
  }
}

TEST(Thermal, TheDriversSlowdownCountsOnAServersCardWithHotMemory) {
  Machine machine(3);
  machine.set_all("clocks_event_reasons.sw_thermal_slowdown", "Active");
  machine.set_all("temperature.gpu", "78");
  machine.cards[0]["temperature.memory"] = machine.cards[1]["temperature.memory"] = "98";
  machine.cards[1]["fan.speed"] = "80";
  EXPECT_EQ(machine.alerts_after(3), on(0, "thermal-slowdown", "warning"));
}

TEST(Pcie, LanesAtRestAreLearnedSlowlyAndKeptWhenAnotherCardIsForgotten) {
  Machine machine(2, {}, "NVIDIA GeForce RTX 4090");
  machine.set_all("pstate", "P8");
  machine.run();
  machine.cards[0]["pcie.link.width.current"] = "8";
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
  machine.cards[1]["pcie.link.width.current"] = "8";
  EXPECT_EQ(machine.alerts(), on(1, "pcie-link", "warning"));
  machine.forget(uuid(0));
  EXPECT_EQ(machine.alerts(), on(1, "pcie-link", "warning"));
}

TEST(Health, AnErrorInAMinorCellIsNothingAndInAVerdictIsUnknown) {
  Machine machine(1);
  machine.cards[0]["fan.speed"] = machine.cards[0]["temperature.memory"] = "[Unknown Error]";
  const Result result = machine.run();
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(text_of(result, "health", uuid(0), "fan"), "unreadable");
  machine.cards[0]["remapped_rows.failure"] = "[Unknown Error]";
  EXPECT_EQ(machine.run().status, Level::kUnknown);
}

TEST(Health, TheFabricMayTakeItsTimeAfterABoot) {
  Machine machine(2);
  machine.set_all("fabric.state", "In Progress");
  machine.reboot(30);
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.greeting.uptime_seconds = 400;
  EXPECT_EQ(headlines_of(machine.run()), on(0, "fabric", "critical"));
}

TEST(Thermal, AnA100IsCriticalAtItsOwnPointBelowThatOfHot) {
  Machine machine(1, {}, "NVIDIA A100-SXM4-40GB");
  machine.cards[0]["temperature.gpu.tlimit"] = "[N/A]";
  machine.answers[kReport] = "GPU 00000000:1A:00.0\n        GPU Slowdown Temp   : 89 C\n";
  for (const auto& [degrees, headline] :
       std::map<std::string, Strings>{{"85", on(0, "hot", "warning")},
                                      {"86", on(0, "thermal-margin", "warning")},
                                      {"89", on(0, "thermal-margin", "critical")}}) {
    machine.cards[0]["temperature.gpu"] = degrees;
    machine.alerts_after(2);
    EXPECT_EQ(headlines_of(machine.run()), headline) << degrees;
  }
}

TEST(Thermal, TheLimitIsASignedMarginThatIsNeverATemperature) {
  Machine machine(1);
  machine.cards[0]["temperature.gpu.tlimit"] = "95";
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
  machine.cards[0]["temperature.gpu"] = "79";
  machine.cards[0]["temperature.gpu.tlimit"] = "-2";
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  EXPECT_EQ(machine.alerts(), on(0, "thermal-margin", "critical"));
}

TEST(Thermal, TheDistanceIsReadFromTheReportWhereTheQueryLacksIt) {
  Machine machine(1);
  machine.cards[0].erase("temperature.gpu.tlimit");
  const std::string head = machine.answers[kReport];
  for (const int distance : {40, 20}) {
    machine.answers[kReport] = head + fmt::format("  GPU Current T.Limit Temp : {} C\n", distance);
    EXPECT_EQ(text_of(machine.run(), "health", uuid(0), "thermal-margin"),
              std::to_string(distance + 2));
  }
}

TEST(Thermal, AMarginOfZeroOnACoolCardIsADeadSensor) {
  Machine machine(1);
  machine.cards[0]["temperature.gpu"] = machine.cards[0]["temperature.memory"] = "35";
  machine.cards[0]["temperature.gpu.tlimit"] = "0";
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
  EXPECT_EQ(text_of(machine.run(), "health", uuid(0), "thermal-margin"), "absent");
  machine.cards[0]["temperature.gpu"] = "70";
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
}

TEST(Thermal, MemoryMayBeTwentyFiveDegreesAboveTheCore) {
  Machine machine(1);
  machine.cards[0]["temperature.memory"] = "84";
  EXPECT_THAT(machine.alerts_after(3), IsEmpty());
  machine.cards[0]["temperature.memory"] = "85";
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  EXPECT_EQ(machine.alerts(), on(0, "thermal-gradient", "warning"));
}

TEST(Health, ASlowdownBetweenTwoRunsIsSeenByItsCounter) {
  for (const auto& [field, watch] : {std::pair("hw_power_brake_slowdown", "power-brake"),
                                     std::pair("hw_thermal_slowdown", "thermal-slowdown")}) {
    Machine machine(1);
    std::string& counter = machine.cards[0][std::string("clocks_event_reasons_counters.") + field];
    counter = "5000000000";
    machine.cards[0]["clocks_event_reasons_counters.sw_thermal_slowdown"] = "7322346";
    EXPECT_THAT(machine.alerts_after(2), IsEmpty());
    counter = "5002500000";
    const Result result = machine.run();
    ASSERT_EQ(alerts_of(result), on(0, watch, "warning"));
    EXPECT_THAT(result.alerts[0].message, HasSubstr("for 2.5 s"));
    EXPECT_THAT(machine.alerts(), IsEmpty());
    counter = "9000000000";
    machine.reboot(1000);
    EXPECT_THAT(machine.alerts(), IsEmpty());
  }
}

TEST(Pcie, ALinkThatNarrowsIsAWarningAcrossARebootUntilItIsForgotten) {
  Machine machine(1, {}, "NVIDIA L40S");
  machine.run();
  machine.cards[0]["pcie.link.width.current"] = "8";
  machine.reboot(1000);
  EXPECT_EQ(machine.alerts(), on(0, "pcie-link", "warning"));
  machine.cards[0]["pstate"] = "P8";
  EXPECT_EQ(machine.alerts(), on(0, "pcie-link", "warning"));
  EXPECT_TRUE(machine.forget(uuid(0)));
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(Pcie, SiblingsAreComparedOnlyOnABaseboard) {
  for (const std::string model : {"NVIDIA GeForce RTX 4090", "NVIDIA H100 PCIe", "NVIDIA H200 NVL",
                                  "NVIDIA A100-SXM4-80GB", "NVIDIA H200"}) {
    Machine machine(2, {}, model);
    machine.cards[1]["pcie.link.width.current"] = "8";
    const bool is_sxm = model.ends_with("80GB") || model.ends_with("H200");
    EXPECT_EQ(machine.alerts_after(2), is_sxm ? on(1, "pcie-link", "warning") : Strings()) << model;
  }
}

TEST(Pcie, RestAMoveAndANewNeighbourExplainFewerLanes) {
  Machine machine(2, {"watch:bus-count:enabled=false"}, "NVIDIA GeForce RTX 4090");
  const Fields neighbour = machine.cards[1];
  machine.cards.pop_back();
  machine.run();
  machine.cards[0]["pstate"] = "P8";
  machine.cards[0]["pcie.link.width.current"] = "2";
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  machine.cards[0]["pstate"] = "P0";
  machine.cards[0]["pcie.link.width.current"] = "8";
  machine.cards.push_back(neighbour);
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
  machine.cards[0]["pcie.link.width.current"] = "4";
  machine.cards[0]["pci.bus_id"] = "00000000:C1:00.0";
  EXPECT_THAT(machine.alerts_after(2), IsEmpty());
}

TEST(Pcie, SpeedIsJudgedOnlyUnderLoadAndTheVerdictOutlastsIt) {
  Machine machine(1);
  Fields& card = machine.cards[0];
  card["pcie.link.gen.gpucurrent"] = "1";
  EXPECT_THAT(machine.alerts(), IsEmpty());
  card["utilization.gpu"] = "0";
  EXPECT_THAT(machine.alerts_after(4), IsEmpty());
  card["utilization.gpu"] = "95";
  EXPECT_THAT(machine.alerts(), IsEmpty());
  EXPECT_EQ(machine.alerts(), on(0, "pcie-link", "warning"));
  card["utilization.gpu"] = "0";
  EXPECT_EQ(machine.alerts(), on(0, "pcie-link", "warning"));
  card["pcie.link.gen.gpucurrent"] = "5";
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(Pcie, OnlyUncorrectableErrorsThatRiseAreAnAlert) {
  Machine machine(1);
  const auto count = [&](int corrected, int nonfatal, int fatal) {
    const std::string start = "/sys/bus/pci/drivers/nvidia/" + address(0) + "/aer_dev_";
    machine.files[start + "correctable"] = fmt::format("RxErr 1\nTOTAL_ERR_COR {}\n", corrected);
    machine.files[start + "nonfatal"] = fmt::format("TOTAL_ERR_NONFATAL {}\n", nonfatal);
    machine.files[start + "fatal"] = fmt::format("TOTAL_ERR_FATAL {}\n", fatal);
    return machine.alerts();
  };
  EXPECT_THAT(count(5, 3, 1), IsEmpty());
  EXPECT_THAT(count(900, 3, 1), IsEmpty());
  EXPECT_EQ(count(900, 4, 1), on(0, "pcie-errors", "warning"));
  EXPECT_EQ(count(900, 4, 2), on(0, "pcie-errors", "critical"));
}

TEST(Health, AnAlertNamesTheCardAndWhatRunsOnIt) {
  Machine machine(2, {"collectors=default,processes"});
  machine.workspace.write("bin/apps", uuid(1) + ", 70, 100, python3\n" + uuid(1) +
                                          ", 71, 100, python3\n" + uuid(0) + ", 72, 1, a\n");
  machine.replies["nvidia.owners"] = printed(
      "70 5 ada 0::/system.slice/slurmstepd.scope/job_812/step_0\n"
      "71 5 root 0::/kubepods/pod1a2b3c4d-0000-1111-2222-333344445555/x\n72 5 bob "
      "0::/user.slice\n");
  machine.cards[1]["ecc.errors.uncorrected.volatile.total"] = "1";
  const nlohmann::json alert = nlohmann::json::parse(format_json(machine.run()))["alerts"][0];
  EXPECT_EQ(alert["message"], fmt::format("GPU 1 ({}, PCI {}, serial {}): Uncorrected ECC errors "
                                          "at 1, above 0. It affects job 812, "
                                          "user ada, pod 1a2b3c4d-0000-1111-2222-333344445555",
                                          uuid(1), address(1), serial(1)));
  EXPECT_EQ(alert["identity"],
            (nlohmann::json{{"index", "1"}, {"pci-address", address(1)}, {"serial", serial(1)}}));
  EXPECT_EQ(alert["affects"]["jobs"], Strings{"812"});
}

TEST(Health, OneMemoryErrorIsOneHeadlineWithTheGravestAdvice) {
  Machine machine(2);
  machine.cards[0]["ecc.errors.uncorrected.volatile.total"] = "1";
  machine.cards[0]["gpu_recovery_action"] = "Reset";
  machine.cards[0]["remapped_rows.failure"] = "Yes";
  machine.log = xid_line(50, 0, "64, Row Remapper Error");
  const Result result = machine.run();
  EXPECT_EQ(headlines_of(result), on(0, "row-remap", "critical"));
  EXPECT_THAT(format_nagios(result),
              HasSubstr("With it: ecc-errors, recovery, xid. Take the card out of service"));
}

TEST(Health, AWatchOfAnyCollectorCanBeTurnedOffForAModel) {
  Machine machine(1, {"watch:xid:model:*H100*:enabled=false"});
  machine.log = xid_line(50, 0, "109, CTX SWITCH TIMEOUT");
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(Health, ACardOnWhichNoJobMayStartIsNotFree) {
  Machine machine(2, {"collectors=default,processes"});
  machine.set_all("utilization.gpu", "0");
  machine.set_all("memory.used", "0");
  machine.cards[1]["compute_mode"] = "Prohibited";
  const Result result = machine.run();
  EXPECT_EQ(devices_of(result).at(0).state, DeviceState::kFree);
  EXPECT_EQ(devices_of(result).at(1).state, DeviceState::kUnknown);
}

}  // namespace
}  // namespace gpusonde::test
