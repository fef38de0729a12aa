#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kUnreachable = -1;

// One letter a run: Ok, Warning, Critical or Unknown.
std::string statuses(ScriptedHost& host, const std::vector<int>& temperatures) {
  std::string letters;
  for (const int temperature : temperatures) {
    host.greeting.failure.reset();
    if (temperature == kUnreachable)
      host.greeting.failure = {Outcome::kUnreachable, Reason::kTimeout, "."};
    letters += name_of(host.run(row(0, temperature)).status).front();
  }
  return letters;
}

std::string statuses(const Strings& settings, const std::vector<int>& temperatures) {
  ScriptedHost host(settings);
  return statuses(host, temperatures);
}

TEST(Watch, HotNeedsThreeRunsInARow) {
  EXPECT_EQ(statuses({}, {85, 85, 70, 85, 85, 85, 70}), "ooooowo");
}

TEST(Watch, AHostThatHasNeverAnsweredLeavesNothingToRemember) {
  ScriptedHost host;
  EXPECT_EQ(statuses(host, {kUnreachable, kUnreachable}), "uu");
  EXPECT_TRUE(host.state == ProbeState());
}

TEST(Watch, AnOutageLeavesTheStateOfAHealthyHostAsItWas) {
  ScriptedHost host({"collectors=gpus,ram"});
  statuses(host, {50});
  const ProbeState before = host.state;
  statuses(host, {kUnreachable});
  EXPECT_TRUE(host.state == before);
}

TEST(Watch, AboveIsStrict) {
  EXPECT_EQ(statuses({"runs=1"}, {80, 81, 90, 91}), "owwc");
}

TEST(Watch, EachLevelCountsItsOwnRuns) {
  EXPECT_EQ(statuses({}, {85, 95, 95, 95, 85, 95}), "oowcww");
}

TEST(Watch, ALevelFallsAfterItsClearRuns) {
  EXPECT_EQ(statuses({"runs=1", "watch:hot:clear-runs=2"}, {95, 85, 95, 85, 70, 70}), "ccccwo");
}

TEST(Watch, ARunThatCouldNotLookNeitherCountsNorClears) {
  ScriptedHost host;
  EXPECT_EQ(statuses(host, {85, 85, kUnreachable, 85, kUnreachable}), "oouwu");
  const Result result = host.run();
  EXPECT_THAT(alerts_of(result), ElementsAre("hot " + uuid(0) + " warning stale"));
  EXPECT_FALSE(has_value(result.alerts[0].value));
  EXPECT_EQ(statuses(host, {85}), "w");
}

TEST(Watch, ABreachIsPendingUntilItHasLasted) {
  ScriptedHost host;
  host.run(row(0, 85));
  const Result result = host.run();
  ASSERT_EQ(result.pending.size(), 1);
  EXPECT_EQ(result.pending[0].run, 2);
  EXPECT_EQ(result.pending[0].runs, 3);
}

const std::string kEccErrors = row_with(0, "37, 1, 2, 54, 9, Not Active, 2");
const std::string kEccNotServed = row_with(0, "37, 1, 2, 54, 9, Not Active, [N/A]");

TEST(Watch, RunsNeverDelaysAWatchThatFiresAtOnce) {
  ScriptedHost host({"runs=5"});
  EXPECT_THAT(alerts_of(host.run(kEccErrors)), ElementsAre("ecc-errors " + uuid(0) + " critical"));
  EXPECT_EQ(statuses(host, {85, 85, 85, 85, 85}), "oooow");
}

TEST(Watch, ACellThatIsNoLongerServedHoldsItsAlertUntilAReboot) {
  ScriptedHost host;
  host.run(kEccErrors);
  const Result result = host.run(kEccNotServed);
  EXPECT_THAT(alerts_of(result), ElementsAre("ecc-errors " + uuid(0) + " critical stale"));
  EXPECT_EQ(result.status, Level::kUnknown);
  host.reboot(1000);
  EXPECT_EQ(host.run().status, Level::kOk);
}

TEST(Watch, ForgetDropsAHeldAlert) {
  ScriptedHost host;
  host.run(kEccErrors);
  host.forget(uuid(0));
  EXPECT_EQ(host.run(kEccNotServed).status, Level::kOk);
}

TEST(Watch, ForgetEndsNoAlertOfThePresentAndDropsNoCardWhileNothingIsSeen) {
  ScriptedHost host({"runs=1"});
  host.run(row(0, 95));
  host.forget(uuid(0));
  const Result blind = host.run("garbage\n");
  EXPECT_THAT(alerts_of(blind), ElementsAre("hot " + uuid(0) + " critical stale"));
  EXPECT_EQ(blind.unlisted.size(), 1);
  EXPECT_EQ(host.run(row(0)).status, Level::kOk);
}

TEST(Watch, ForgetDropsACardWithoutAlertsFromAHostThatCannotBeRead) {
  ScriptedHost host({"runs=1"});
  host.run(row(0) + row(1));
  EXPECT_EQ(host.run("garbage\n").unlisted.size(), 2);
  host.forget(uuid(1));
  EXPECT_EQ(host.run("garbage\n").unlisted.size(), 1);
}

TEST(Watch, AnInstanceThatIsGoneClearsItsThresholdAlerts) {
  ScriptedHost host({"runs=1", "watch:vanished:enabled=false"});
  host.run(row(0) + row(1, 95));
  EXPECT_THAT(alerts_of(host.run(row(0) + "garbage\n")), ElementsAre(HasSubstr("stale")));
  EXPECT_THAT(alerts_of(host.run(row(0))), IsEmpty());
}

TEST(Watch, SlowdownWarnsAndMemoryFullIsOffUntilAskedFor) {
  const std::string strained = row_with(0, "100, 96, 100, 54, 9, Active, 0");
  ScriptedHost host({"runs=1"});
  EXPECT_THAT(alerts_of(host.run(strained)), ElementsAre("slowdown " + uuid(0) + " warning"));
  host.configure({"runs=1", "watch:memory-full:enabled=true", "watch:slowdown:enabled=false"});
  EXPECT_THAT(alerts_of(host.run()), ElementsAre("memory-full " + uuid(0) + " warning"));
}

TEST(Watch, MissingRaisesNothingUntilSomethingIsExpected) {
  ScriptedHost host({"watch:missing:enabled=true"});
  EXPECT_THAT(alerts_of(host.run(row(0))), IsEmpty());
  host.configure(
      {"watch:missing:expect=" + uuid(0) + "," + uuid(5), "watch:missing:expect-count=3"});
  EXPECT_THAT(alerts_of(host.run()),
              ElementsAre("missing " + uuid(5) + " critical", "missing host critical"));
}

TEST(Watch, TheShortFormOfAUuidNamesItsCard) {
  ScriptedHost host({"runs=1", "watch:missing:expect=GPU-5e4c0d00,5E4C0D01",
                     "watch:hot:instance:GPU-5e4c0d01:warning=50"});
  EXPECT_THAT(alerts_of(host.run(rows(2))), ElementsAre("hot " + uuid(1) + " warning"));
}

TEST(Watch, ChecksWithOtherThresholdsKeepTheirOwnCountsAndShareTheCards) {
  ScriptedHost host;
  host.run(row(0, 85) + row(1));
  host.run();
  host.configure({"watch:hot:warning=88"});
  EXPECT_THAT(alerts_of(host.run(row(0, 85))), ElementsAre("vanished " + uuid(1) + " critical"));
  host.configure({});
  EXPECT_EQ(host.run(row(0, 85) + row(1)).status, Level::kWarning);
}

TEST(Watch, OverridesByHostModelAndInstance) {
  ScriptedHost host({"runs=1", "watch:hot:host:gpu0*:warning=50", "watch:hot:host:other:warning=10",
                     "watch:hot:model:*T4*:warning=70",
                     "watch:hot:instance:" + uuid(1) + ":enabled=false"});
  EXPECT_THAT(alerts_of(host.run(rows(2) + "2, " + uuid(2) +
                                 ", Tesla T4, 1, 1, 2, 60, 9, Not Active, 0\n")),
              ElementsAre("hot " + uuid(0) + " warning"));
}

TEST(Watch, UsersOwnWatchesOfEachKind) {
  ScriptedHost host({"watch:lazy:kind=below", "watch:lazy:output=utilization",
                     "watch:lazy:critical=40", "watch:old:kind=avoid", "watch:old:output=model",
                     "watch:old:avoid=NVIDIA A100-SXM4-40GB", "watch:more:kind=rose",
                     "watch:more:output=ecc-errors", "watch:ecc-errors:enabled=false"});
  const std::string lazy = "lazy " + uuid(0) + " critical";
  const std::string old = "old " + uuid(0) + " warning";
  EXPECT_THAT(alerts_of(host.run(row(0))), ElementsAre(lazy, old));
  EXPECT_THAT(alerts_of(host.run(kEccErrors)),
              ElementsAre(lazy, "more " + uuid(0) + " warning", old));
  EXPECT_THAT(alerts_of(host.run(kEccErrors)), ElementsAre(lazy, old));
  EXPECT_THAT(alerts_of(host.run(row(0))), ElementsAre(lazy, old));
}

}  // namespace
}  // namespace gpusonde::test
