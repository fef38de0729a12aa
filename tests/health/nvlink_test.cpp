#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Strings kUp{"25", "25", "25"};

TEST(Nvlink, ALinkThatWasUpIsCriticalAcrossARebootUntilItIsForgotten) {
  Machine machine(2, {}, "NVIDIA RTX A6000");
  machine.set_links({kUp, kUp});
  EXPECT_EQ(text_of(machine.run(), "nvlink", uuid(1) + "/2", "speed"), "25");
  machine.set_links({{"25", "down", "25"}, {"25", "down", "25"}});
  machine.reboot(10);
  EXPECT_THAT(machine.alerts(), IsEmpty());
  machine.greeting.uptime_seconds = 1000;
  const Result result = machine.run();
  ASSERT_THAT(alerts_of(result), ElementsAre("nvlink-down " + uuid(0) + " critical",
                                             "nvlink-down " + uuid(1) + " critical folded"));
  EXPECT_THAT(result.alerts[0].message, HasSubstr("down on link 1, and was up before"));
  EXPECT_EQ(text_of(result, "nvlink", uuid(0) + "/1", "state"), "down");
  machine.set_links({{}, {}});
  EXPECT_THAT(machine.run().alerts.at(0).message, HasSubstr("every NVLink is down"));
  machine.forget("");
  EXPECT_EQ(machine.run().status, Level::kOk);
}

TEST(Nvlink, SiblingsAreComparedOnlyOnABaseboard) {
  const std::vector<Strings> uneven{kUp, {"25", "down", "25"}, kUp};
  for (const std::string model :
       {"NVIDIA A100-SXM4-80GB", "NVIDIA H100 80GB HBM3", "NVIDIA GB200"}) {
    Machine machine(3, {}, model);
    machine.set_links(uneven);
    EXPECT_THAT(machine.alerts(), ElementsAre("nvlink-down " + uuid(1) + " critical")) << model;
  }
  for (const std::string model :
       {"NVIDIA A100 80GB PCIe", "NVIDIA H100 NVL", "Tesla V100-SXM2-16GB"}) {
    Machine machine(3, {}, model);
    machine.set_links(uneven);
    EXPECT_THAT(machine.alerts(), IsEmpty()) << model;
  }
}

TEST(Nvlink, HalfABaseboardUsesOtherLinksOnEachCard) {
  Machine machine(2);
  machine.set_links({{"25", "down", "down"}, {"down", "down", "25"}});
  EXPECT_EQ(machine.run().status, Level::kOk);
}

TEST(Nvlink, ACardWithoutABridgeIsNotChecked) {
  Machine machine(2, {}, "NVIDIA GeForce RTX 3090");
  machine.set_links({{"down", "down"}, {"down", "down"}});
  const Result result = machine.run();
  EXPECT_EQ(outcome_of(result, "nvlink"), "skipped/not-applicable");
  EXPECT_EQ(result.status, Level::kOk);
}

TEST(Nvlink, MigTurnsLinksOffWithOrWithoutHealth) {
  for (const char* collectors :
       {"collectors=default", "collectors=nvlink", "collectors=nvlink,health"}) {
    Machine machine(2, {collectors});
    machine.set_links({kUp, kUp});
    machine.run();
    machine.set_links({kUp, {}});
    machine.cards[1]["mig.mode.current"] = "Enabled";
    EXPECT_EQ(machine.run().status, Level::kOk) << collectors;
  }
}

TEST(Nvlink, WhatCannotBeReadIsUnknownAndNotDown) {
  Machine machine(2);
  machine.set_links({kUp, kUp});
  machine.run();
  machine.set_links({kUp});
  machine.answers["nvlink -s"] +=
      "GPU 1: NVIDIA H100 80GB HBM3 (UUID: " + uuid(1) + ")\nNVML: Unknown Error\n";
  const Result result = machine.run();
  EXPECT_THAT(result.alerts, IsEmpty());
  EXPECT_EQ(result.status, Level::kUnknown);
  machine.replies["nvidia.nvlink"] = machine.replies["nvidia.links"] =
      printed("GPU 0: NVIDIA H100 (UUID: " + uuid(0) + ")\n\t Link 0: 25 GB/s\n", 137);
  EXPECT_EQ(outcome_of(machine.run(), "nvlink"), "failed/unreadable");
}

TEST(Nvlink, AnAlertClearsByTheRuleOfItsCardsModel) {
  Machine machine(1, {"watch:nvlink-errors:model:*H100*:clear-runs=3"});
  machine.set_links({kUp});
  std::vector<size_t> alerts;
  for (const int errors : {0, 3, 3, 3, 3}) {
    machine.answers["nvlink -e"] = fmt::format(
        "GPU 0: NVIDIA H100 80GB HBM3 (UUID: {})\n\t Link 1: CRC Errors: {}\n", uuid(0), errors);
    alerts.push_back(machine.alerts().size());
  }
  EXPECT_THAT(alerts, ElementsAre(0, 1, 1, 1, 0));
}

TEST(Nvlink, OnlyNamedCountersAreWatchedAndOnlyByTheirRise) {
  Machine machine(1);
  machine.set_links({kUp});
  const auto count = [&](const std::string& lines) {
    machine.answers["nvlink -e"] = "GPU 0: NVIDIA H100 80GB HBM3 (UUID: " + uuid(0) + ")\n" + lines;
    return machine.alerts();
  };
  const auto lines = [](int crc, int recoveries, int64_t fec) {
    return fmt::format(
        "\t Link 1: CRC Errors: {0}\n\t Link 1: Recovery Errors: {1}\n\n"
        "\t Link 2: FEC Errors - 0: {2}\n\t Link 2: Raw Errors: {2}\n",
        crc, recoveries, fec);
  };
  EXPECT_THAT(count(lines(65535, 0, 4'000'000'000)), IsEmpty());
  EXPECT_THAT(count(lines(65535, 0, 9'000'000'000)), IsEmpty());
  EXPECT_THAT(count(lines(0, 0, 0)), IsEmpty());
  EXPECT_THAT(count(lines(3, 0, 0)), ElementsAre("nvlink-errors " + uuid(0) + " warning"));
  EXPECT_THAT(count(lines(3, 1, 0)), ElementsAre("nvlink-errors " + uuid(0) + " critical"));
  EXPECT_THAT(count(lines(3, 1, 0)), IsEmpty());
  machine.reboot(1000);
  EXPECT_THAT(count(lines(50, 5, 0)), IsEmpty());
  EXPECT_EQ(text_of(machine.run(), "nvlink", uuid(0) + "/0", "crc-errors"), "absent");
}

}  // namespace
}  // namespace gpusonde::test
