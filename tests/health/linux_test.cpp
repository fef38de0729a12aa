// `rdma`, `system`, and the rates of counters.
#include "output/formats/json.hpp"
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Its runs are a minute apart.
class Rdma : public testing::Test {
 protected:
  Strings with(const std::string& state, const std::string& device = "mlx5_0") {
    machine.files["/sys/class/infiniband/" + device + "/ports/1/state"] = state + "\n";
    return machine.alerts();
  }
  Strings up() { return with("4: ACTIVE"); }
  Strings down() { return with("1: DOWN"); }

  Machine machine{0, {"collectors=rdma"}};
  const Strings warning{"rdma-down mlx5_0/1 warning"};
  const Strings critical{"rdma-down mlx5_0/1 critical"};
};

TEST_F(Rdma, NoPortIsNotCheckedAndOneThatWasNeverUpRaisesNothing) {
  EXPECT_EQ(outcome_of(machine.run()), "skipped/not-applicable");
  for (int run = 0; run < 7; ++run) EXPECT_THAT(down(), IsEmpty());
}

TEST_F(Rdma, ADropIsAWarningAndAfterFourMinutesCriticalForAnHour) {
  up();
  for (int run = 0; run < 4; ++run) EXPECT_EQ(down(), warning);
  EXPECT_EQ(down(), critical);
  EXPECT_EQ(text_of(machine.run(), "rdma", "mlx5_0/1", "downtime"), "330");
  EXPECT_EQ(up(), critical);
  machine.greeting.time += std::chrono::minutes(56);
  EXPECT_THAT(up(), IsEmpty());
}

TEST_F(Rdma, FlapsAddUpWithinAnHourAndNotBeyond) {
  up();
  for (int flap = 0; flap < 6; ++flap) {
    EXPECT_EQ(down(), warning);
    EXPECT_THAT(up(), IsEmpty());
    machine.greeting.time += std::chrono::minutes(30);
    up();
  }
  machine.greeting.time += std::chrono::hours(1);
  up();
  for (int flap = 0; flap < 4; ++flap) {
    EXPECT_EQ(down(), warning);
    EXPECT_THAT(up(), IsEmpty());
  }
  EXPECT_EQ(down(), critical);
}

TEST_F(Rdma, ABlinkBetweenDistantRunsIsNotMinutesOfDowntime) {
  up();
  machine.greeting.time += std::chrono::minutes(20);
  EXPECT_EQ(down(), warning);
  machine.greeting.time += std::chrono::minutes(20);
  EXPECT_THAT(up(), IsEmpty());
}

TEST_F(Rdma, AFlapBetweenRunsIsSeenByItsCounter) {
  std::string& count = machine.files["/sys/class/infiniband/mlx5_0/ports/1/counters/link_downed"];
  count = "3\n";
  EXPECT_THAT(up(), IsEmpty());
  count = "4\n";
  EXPECT_EQ(up(), warning);
  EXPECT_THAT(up(), IsEmpty());
}

TEST_F(Rdma, APortMustComeBackAfterARebootUnlessItIsForgotten) {
  up();
  machine.reboot(10);
  EXPECT_THAT(with("2: INIT"), IsEmpty());
  machine.greeting.uptime_seconds = 1000;
  EXPECT_EQ(with("2: INIT"), warning);
  EXPECT_TRUE(machine.forget("mlx5_0/1"));
  EXPECT_THAT(down(), IsEmpty());
}

TEST_F(Rdma, ADeviceThatGoesIsDownUnlessItWasRenamedOrVirtual) {
  machine.files["/sys/class/infiniband/mlx5_9/device/physfn/vendor"] = "0x15b3\n";
  with("4: ACTIVE", "mlx5_9");
  up();
  machine.files.clear();
  EXPECT_EQ(machine.alerts(), warning);
  with("1: DOWN", "mlx5_1");
  EXPECT_EQ(with("4: ACTIVE", "mlx5_1"), warning);
  EXPECT_THAT(with("4: ACTIVE", "ibp26s0"), IsEmpty());
}

void set_counters(Machine& machine, int64_t received, int ticks) {
  machine.files["/proc/stat"] = fmt::format(
      "cpu  {} 0 0 900 40 0 0 0 0 0\ncpu0 1 0 0 1 0 0 0\ncpu1 1 0 0 1 0 0 0\nintr 5\n", ticks);
  const std::string counts = fmt::format(":{} 9 1 2 0 0 0 0 70 9 3 4 0 0 0 0\n", received);
  machine.files["/proc/net/dev"] =
      "Inter-|   Receive\n face |bytes\n    lo" + counts + "  eth0" + counts + "veth12ab" + counts;
}

TEST(System, RatesComeFromTheSecondRunAndSurviveAWrapAndAReboot) {
  Machine machine(0, {"collectors=system"});
  const auto rate = [&](int64_t received) {
    set_counters(machine, received, 1000);
    return text_of(machine.run(), "system", "net/eth0", "received-rate");
  };
  EXPECT_EQ(rate(4'294'000'000), "absent");
  machine.greeting.time -= std::chrono::hours(5);
  EXPECT_EQ(rate(4'294'600'000), "10000");
  EXPECT_EQ(rate(500), "absent");
  EXPECT_EQ(rate(6500), "100");
  machine.reboot(900'000);
  EXPECT_EQ(rate(9'000'000), "absent");
  set_counters(machine, 0, 10'000);
  const Result result = machine.run();
  EXPECT_EQ(text_of(result, "system", "host", "cpu-busy-rate"), "1.5");
  EXPECT_EQ(text_of(result, "system", "host", "cpus"), "2");
  EXPECT_EQ(text_of(result, "system", "net/eth0", "network-errors"), "4");
  EXPECT_EQ(result.collections[0].records.size(), 2);
}

TEST(System, ThisMachinesOwnProcIsRead) {
  const Ended ended =
      Workspace().gpusonde({"check", "--local", "--collector", "system", "--format", "json"});
  EXPECT_EQ(ended.code, 0);
  const nlohmann::json host = ended.json()["collectors"]["system"]["instances"]["host"];
  EXPECT_GE(host["cpus"], 1);
  EXPECT_GE(host["load-15"], 0);
  EXPECT_GT(host["ram-total"], host["ram-available"]);
  EXPECT_GT(host["uptime"], 0);
}

TEST(Rates, AWatchOrTheSettingGivesAnyCounterOne) {
  for (const Strings& settings :
       {Strings{"rates=health"},
        Strings{"watch:wear:kind=above", "watch:wear:output=ecc-corrected-rate",
                "watch:wear:warning=1"}}) {
    Machine machine(1, settings);
    machine.run();
    machine.cards[0]["ecc.errors.corrected.volatile.total"] = "120";
    const Result result = machine.run();
    EXPECT_EQ(nlohmann::json::parse(format_json(
                  result))["collectors"]["health"]["instances"][uuid(0)]["ecc-corrected-rate"],
              2);
    EXPECT_EQ(result.alerts.size(), settings.size() > 1 ? 1 : 0);
  }
}

}  // namespace
}  // namespace gpusonde::test
