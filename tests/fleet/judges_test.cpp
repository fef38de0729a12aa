// The watches straggler and drift, on made-up readings.
#include <random>

#include "engine/fleet/fleet_judge.hpp"
#include "model/fleet_watches.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FleetJudges : public testing::Test {
 protected:
  FleetJudges() { configure({"runs=1"}); }

  void configure(const Strings& lines) {
    SettingsTree tree;
    tree.set("host", "any", "the test");
    for (const std::string& line : lines)
      tree.set(line.substr(0, line.find('=')), line.substr(line.find('=') + 1), "the test");
    settings = engine.compile_own(tree);
  }

  // Hosts of 8 cards at full load, which are called n0, n1 and so on.
  void add_job(size_t host_count, const std::string& job = "812",
               const std::string& model = "H100") {
    for (size_t n = 0; n < host_count; ++n) {
      Result& host = hosts.emplace_back();
      host.host = fmt::format("n{}", hosts.size() - 1);
      host.status = Level::kOk;
      host.served_devices.emplace();
      for (size_t index = 0; index < 8; ++index) {
        Device& one = host.served_devices->emplace_back();
        one.subject = {SubjectKind::kGpu, fmt::format("{}/{}", host.host, index)};
        one.index = index;
        one.vendor = "nvidia";
        one.model = model;
        one.serial = "1";
        one.driver = "590.48.01";
        one.holders = {{"ada", "python3", job, 0, {}}};
        one.utilization = 100;
        one.clock_mhz = 1980;
        one.power = 600;
        one.power_limit = 700;
        one.temperature = 65;
      }
    }
  }

  std::vector<Device>& cards(size_t host) { return hosts.at(host).served_devices.value(); }
  Device& card(size_t host, size_t index) { return cards(host).at(index); }
  void set_driver(size_t host, const std::string& driver) {
    for (Device& one : cards(host)) one.driver = driver;
  }

  // As `status` does if `knows_all`, and else as a server that has just started.
  Strings sweep(bool knows_all = true) {
    Strings all;
    for (const Result& host : hosts) {
      if (knows_all) judge.note(host, settings, moment);
    }
    for (Result host : hosts) {
      judge.judge(host, settings, standing[host.host], moment);
      standing[host.host] = host.alerts;
      for (const std::string& alert : alerts_of(host))
        all.push_back(alert.starts_with("drift") ? host.host + " " + alert : alert);
    }
    return all;
  }

  Strings sweeps(int count) {
    while (--count > 0) sweep();
    return sweep();
  }

  std::string words(const std::string& host) { return standing[host].at(0).message; }

  Engine engine{SettingsTree()};
  ProbeSettings settings;
  std::vector<Result> hosts;
  fleet::FleetJudge judge;
  std::map<std::string, std::vector<Alert>> standing;
  Deadline moment;
};

TEST_F(FleetJudges, ASlowCardIsNamedWithBothFiguresAndTheLikelyReason) {
  add_job(4);
  card(2, 3).clock_mhz = 1200;
  EXPECT_THAT(sweep(), ElementsAre("straggler n2/3 warning"));
  EXPECT_THAT(words("n2"),
              HasSubstr("runs at 1200 MHz, against 1980 MHz for the other cards of job 812"));
  card(2, 3).power = card(2, 3).power_limit = 400;
  sweep();
  EXPECT_THAT(words("n2"), HasSubstr("Its power limit is 400 W, and theirs 700 W"));
}

TEST(FleetJudge, HandsOnTheDevicesAsItsOwnAlertsLeaveThem) {
  ScriptedHost host;
  Result result = host.run(row(0) + row(1));
  Alert straggler;
  straggler.watch = kStragglerWatch;
  straggler.subject = {SubjectKind::kGpu, uuid(1)};
  straggler.level = Level::kWarning;
  Engine engine{SettingsTree()};
  SettingsTree tree;
  tree.set("host", "any", "the test");
  const std::vector<Device> devices =
      fleet::FleetJudge().judge(result, engine.compile_own(tree), {straggler}, {});
  ASSERT_EQ(devices.size(), 2);
  EXPECT_NE(devices[0].state, DeviceState::kSick);
  EXPECT_EQ(devices[1].state, DeviceState::kSick);
}

TEST_F(FleetJudges, ASlowHostIsOneHeadlineEvenInAJobOfTwo) {
  add_job(2);
  for (Device& one : cards(1)) one.clock_mhz = 1400;
  const Strings alerts = sweep();
  ASSERT_EQ(alerts.size(), 8);
  EXPECT_EQ(alerts[0], "straggler n1/0 warning");
  EXPECT_EQ(alerts[7], "straggler n1/7 warning folded");
}

TEST_F(FleetJudges, CardsWithoutAJobAreComparedInTheirHostByClockAlone) {
  add_job(2, "");
  card(0, 1).clock_mhz = 900;
  card(0, 2).power = 300;
  for (Device* capped : {&card(0, 4), &card(0, 5), &card(0, 6), &card(0, 7)}) capped->power = 698;
  card(0, 4).clock_mhz = 1500;
  card(0, 3).temperature = 79;
  for (Device& one : cards(1)) one.clock_mhz = 1400;
  EXPECT_THAT(sweep(), ElementsAre("straggler n0/1 warning"));
}

TEST_F(FleetJudges, HealthyJobsThatLookUnevenRaiseNothing) {
  add_job(3, "mixed");
  add_job(1, "mixed", "A100");
  for (Device& one : cards(3)) one.clock_mhz = 1410;
  add_job(4, "pipeline");
  for (Device& one : cards(4)) {  // An idle stage.
    one.utilization = 0;
    one.clock_mhz = 345;
  }
  for (Device& one : cards(5)) one.power = 130;  // One that waits, at full load.
  add_job(4, "heavy stage");
  for (Device& one : cards(8)) {
    one.power = 698;
    one.clock_mhz = 1500;
    one.temperature = 77;
  }
  add_job(4, "rear rows");
  for (size_t host = 12; host < 16; ++host)
    card(host, 6).temperature = card(host, 7).temperature = 78;
  add_job(8, "between two steps");
  for (Device& one : cards(16)) one.power = 350;
  EXPECT_THAT(sweep(), IsEmpty());
}

class PlantedStragglers : public FleetJudges, public testing::WithParamInterface<unsigned> {
 protected:
  double between(double least, double most) {
    return std::uniform_real_distribution(least, most)(dice);
  }
  // Bell-shaped, and within that much of zero.
  double noise(double most) {
    return (between(-1, 1) + between(-1, 1) + between(-1, 1)) / 3 * most;
  }

  void spread_from(size_t first) {
    const double clock = between(1400, 1980);
    const double power = between(400, 600);
    const double temperature = between(60, 72);
    for (size_t host = first; host < hosts.size(); ++host) {
      for (Device& one : cards(host)) {
        one.utilization = between(96, 100);
        one.clock_mhz = clock * (1 + noise(0.05));
        one.power = power * (1 + noise(0.08));
        one.temperature = temperature + noise(6);
      }
    }
    if (between(0, 1) < 0.5) return;
    Device& odd = card(first + dice() % (hosts.size() - first), dice() % 8);
    const double share = dice() % 2 == 0 ? 0.2 : between(0.2, 0.5);
    const auto reading = dice() % 3;
    if (reading == 0) odd.clock_mhz = clock * (1 - share);
    if (reading == 1) odd.temperature = temperature * (1 + share);
    if (reading == 2) odd.power = power * (1 - share);
    if (reading == 2 && hosts.size() - first == 1) odd.power_limit = odd.power;
    planted.push_back("straggler " + odd.id() + " warning");
  }

  std::mt19937 dice{GetParam()};
  Strings planted;
};

TEST_P(PlantedStragglers, AreAllNamedAmongAThousandHostsAndNoOtherCardIs) {
  configure({"runs=1", "watch:drift:enabled=false"});
  while (hosts.size() < 1000) {
    const size_t first = hosts.size();
    add_job(std::min<size_t>(1U << (dice() % 5), 1000 - first), std::to_string(first));
    spread_from(first);
  }
  ASSERT_GT(planted.size(), 50);
  EXPECT_THAT(sweep(), testing::UnorderedElementsAreArray(planted));
}

INSTANTIATE_TEST_SUITE_P(Seeds, PlantedStragglers, testing::Values(18, 19, 20));

TEST_F(FleetJudges, AStragglerCountsRunsOutlastsARestartAndEndsWithItsLoad) {
  configure({});
  add_job(4);
  for (Device& one : cards(0)) one.clock_mhz = 1200;
  EXPECT_THAT(sweeps(2), IsEmpty());
  EXPECT_EQ(sweep().size(), 8);
  judge = {};
  for (int run = 0; run < 4; ++run) EXPECT_EQ(sweep(false).size(), 8);

  card(0, 0).presence = Presence::kUnseen;
  card(0, 1).presence = Presence::kGone;
  for (Device& one : cards(0)) one.utilization = 0;
  EXPECT_EQ(sweeps(2).size(), 8);
  EXPECT_THAT(sweep(), ElementsAre("straggler n0/0 warning stale"));
  cards(0).erase(cards(0).begin());
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(FleetJudges, NoAlertEndsBecauseTheOtherHostsAreDown) {
  configure({});
  add_job(4);
  set_driver(3, "570.86.15");
  for (Device& one : cards(3)) one.clock_mhz = 1200;
  const Strings raised = sweeps(3);
  ASSERT_EQ(raised.size(), 9);
  for (size_t host = 0; host < 3; ++host) hosts[host].login = Problem();
  EXPECT_EQ(sweeps(4), raised);
  judge = {};
  EXPECT_THAT(sweeps(4), testing::Contains("n3 drift host warning stale"));
  moment += std::chrono::days(2);
  EXPECT_THAT(sweeps(4), testing::Contains("n3 drift host warning stale"));
}

TEST_F(FleetJudges, ADeadHostOfAnotherModelHoldsNoDriftAlert) {
  add_job(4, "");
  add_job(1, "", "A100");
  hosts[4].login = Problem();
  set_driver(3, "570.86.15");
  ASSERT_THAT(sweep(), ElementsAre("n3 drift host warning"));
  hosts.erase(hosts.begin());
  set_driver(2, "590.48.01");
  judge = {};
  EXPECT_THAT(sweeps(3), IsEmpty());
}

TEST_F(FleetJudges, TheirSettingsAreThoseOfAnyWatch) {
  add_job(4);
  card(0, 0).clock_mhz = 1000;
  card(1, 0).clock_mhz = 1600;
  set_driver(3, "570.86.15");
  configure({"runs=1", "watch:straggler:warning=25", "watch:straggler:critical=40",
             "watch:drift:enabled=false"});
  EXPECT_THAT(sweep(), ElementsAre("straggler n0/0 critical"));
  configure({"runs=1", "watch:straggler:model:H100:enabled=false"});
  EXPECT_THAT(sweep(), ElementsAre("n3 drift host warning"));
  configure({"watch:drift:kind=above", "watch:drift:output=power", "watch:drift:warning=1"});
  EXPECT_EQ(settings.fleet_watches->size(), 1);
}

TEST_F(FleetJudges, DriftNamesTheOddHostAndWhatDiffers) {
  add_job(4);
  add_job(1, "", "A100");
  set_driver(4, "535.104.05");
  for (size_t host = 0; host < 4; ++host) {
    for (Device& one : cards(host)) one.links = host == 1 ? 12 : 18;
  }
  set_driver(1, "570.86.15");
  EXPECT_THAT(sweep(), ElementsAre("n1 drift host warning"));
  EXPECT_EQ(words("n1"),
            "Its driver is 570.86.15, against 590.48.01 on 3 of the 4 hosts with H100. Its link "
            "count is 12, against 18 on 3 of the 4 hosts with H100");
}

TEST_F(FleetJudges, DriftSparesConsumerCardsOfSeveralMakersAndGroupsThatAreSplit) {
  add_job(6, "", "RTX 4090");
  for (size_t host = 0; host < 6; ++host) {
    for (Device& one : cards(host)) {
      one.serial.clear();
      one.firmware = host == 0 ? "95.02.3C" : "95.02.18";
      one.power_limit = host == 0 ? 480 : 450;
    }
  }
  add_job(20, "");
  for (size_t host = 6; host < 12; ++host) set_driver(host, "595.45.04");
  EXPECT_THAT(sweep(), IsEmpty());
}

TEST_F(FleetJudges, DriftIsQuietDuringARollOutAndThenNamesWhatWasLeftBehind) {
  configure({});
  add_job(20, "");
  sweep();
  for (size_t host = 0; host < 19; ++host) {
    set_driver(host, "595.45.04");
    moment += std::chrono::minutes(2);
    EXPECT_THAT(sweeps(host == 0 ? 2 : 4), IsEmpty()) << host;
  }
  moment += std::chrono::hours(1);
  EXPECT_THAT(sweeps(3), ElementsAre("n19 drift host warning"));
  set_driver(19, "595.45.04");
  EXPECT_THAT(sweeps(3), IsEmpty());
}

TEST_F(FleetJudges, ALabelMakesTheGroupsAndARemovedHostLeavesIts) {
  configure({"runs=1", "group-by=pool"});
  add_job(8, "");
  for (size_t host = 0; host < 8; ++host) {
    hosts[host].labels["pool"] = host < 4 ? "stable" : "testing";
    if (host >= 3) set_driver(host, "595.45.04");
  }
  EXPECT_THAT(sweep(), ElementsAre("n3 drift host warning"));
  hosts.erase(hosts.begin(), hosts.begin() + 3);
  judge.keep_only({"n3", "n4", "n5", "n6", "n7"});
  EXPECT_THAT(sweeps(3), IsEmpty());
}

}  // namespace
}  // namespace gpusonde::test
