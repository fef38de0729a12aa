// Stragglers, drift, required values and like problems, as the commands and the server show them.
#include <csignal>

#include "support/machine.hpp"
#include "support/served.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

const Words kOddFleet{
    "--hosts", "4", "--fault", "sim00002=slow-clock", "--fault", "sim00004=old-driver"};

std::string as_one_line(const std::string& text) {
  return joined(split(text, " \n"), " ");
}

TEST(Causes, StatusNamesTheSlowCardOfAJobAndTheHostWithTheWrongDriver) {
  const Workspace workspace;
  const Simulation fleet(workspace, kOddFleet);
  const Ended ended = fleet.run("status", {"--problems"});
  EXPECT_EQ(ended.code, 1);
  for (const char* words :
       {"WARNING sim00002 straggler: GPU 7 (", "runs at 1200 MHz, against 1980 MHz",
        "WARNING sim00004 drift: Its driver is 570.86.15", "31 busy, 1 sick"})
    EXPECT_THAT(as_one_line(ended.out), HasSubstr(words));

  EXPECT_THAT(fleet.run("inventory", {"--diff"}).out,
              HasSubstr("\ndriver 590.48.01: sim[00001-00003]; 570.86.15: sim00004\n"));
  const nlohmann::json diff = fleet.run("inventory", {"--diff", "--format", "json"}).json();
  EXPECT_EQ(diff["differences"].at(0)["values"].at(1)["hosts"],
            nlohmann::json::array({"sim00004"}));
}

TEST(Causes, LikeProblemsShareALineAndAHostThatFailsIsNotCompared) {
  const Workspace workspace;
  const Simulation fleet(workspace, {"--hosts", "10", "--fault", "sim[00001-00008]=power-brake",
                                     "--fault", "sim00009=hangs-up"});
  const std::string out = fleet.run("status", {"--problems"}).out;
  EXPECT_THAT(out, HasSubstr("WARNING sim[00001-00008] power-brake, 8 times: For sim00001: "));
  EXPECT_EQ(out.find("WARNING"), out.rfind("WARNING"));
  const Ended diff = fleet.run("inventory", {"--diff"});
  EXPECT_THAT(diff.out, testing::AllOf(HasSubstr("9 hosts: no differences"),
                                       HasSubstr("Not read in full: sim00009")));
  EXPECT_EQ(diff.code, 3);
}

TEST(Causes, AJobThatWasNotSeenSaysSoAndWhyOtherHostsAreShown) {
  const Workspace workspace;
  const Simulation fleet(workspace, {"--hosts", "6", "--fault", "sim00006=hangs-up"});
  const std::string why = "Cards and hosts whose processes are not known are shown too.\n";
  EXPECT_EQ(fleet.run("status", {"--job", "77"}).err,
            "No process in job '77' was seen on a GPU.\n" + why);
  EXPECT_EQ(fleet.run("status", {"--job", "1000"}).err, why);
}

TEST(Causes, AHostThatTellsNothingToCompareIsNamed) {
  const Workspace workspace;
  const Simulation fleet(workspace, {"--hosts", "1", "--mixed"});
  EXPECT_THAT(fleet.run("inventory", {"--diff"}).out, HasSubstr("or setting: amd1."));
  EXPECT_EQ(fleet.run("inventory", {"--diff", "--format", "json"}).json()["not_compared"],
            nlohmann::json::array({"amd1"}));
}

TEST(Causes, AServerTellsOfEachOnceThroughAReloadAndARestart) {
  const Workspace workspace;
  const Simulation fleet(workspace, kOddFleet);
  const Inbox inbox;
  const Words flags{
      "-F",
      workspace.path("sim/ssh_config"),
      "--hosts-file",
      workspace.path("sim/hosts"),
      "--interval",
      "0.3",
      "--config",
      workspace.write("serve.toml",
                      "version = 1\n[[receiver]]\nkind = 'webhook'\ngroup-wait = 0\nurl = '" +
                          inbox.url() + "'\n")};
  const auto told =
      testing::UnorderedElementsAre("firing sim00002 straggler", "firing sim00004 drift");
  for (int start = 0; start < 2; ++start) {
    Served served(workspace, flags);
    ASSERT_TRUE(eventually([&] { return inbox.notices().size() >= 2; }));
    served.process.signal(SIGHUP);
    ASSERT_TRUE(served.logs("was reloaded") && served.polls(6));
    EXPECT_THAT(inbox.notices(), told);
    const Ended ended = workspace.gpusonde({"status", "--job", "1000", "--server", served.url()});
    EXPECT_THAT(ended.out, HasSubstr("31 busy, 1 sick"));
    EXPECT_EQ(ended.code, 1);
    served.process.signal(SIGTERM);
    served.process.wait();
  }
}

TEST(Equals, RequiresAValueAndTellsOnceForAllCards) {
  const Strings watch{"collectors=gpus", "watch:ours:kind=equals",
                      "watch:ours:output=driver-version", "watch:ours:value=590.*,595.45.04"};
  Machine machine(2, watch);
  EXPECT_THAT(machine.alerts(), testing::IsEmpty());
  machine.set_all("driver_version", "570.86.15");
  const Result result = machine.run();
  EXPECT_EQ(headlines_of(result).size(), 1);
  EXPECT_THAT(result.alerts.at(0).message,
              HasSubstr("is 570.86.15, and must be 590.* or 595.45.04"));
  machine.set_all("driver_version", "[N/A]");
  EXPECT_EQ(machine.run().status, Level::kUnknown);
}

TEST(Equals, ComparesNumbersAsNumbersAndNeedsItsValue) {
  Strings watch{"watch:limit:kind=equals", "watch:limit:output=memory-total"};
  EXPECT_THAT([&] { ScriptedHost{watch}.run(row(0)); },
              testing::ThrowsMessage<UserError>(HasSubstr("Set watch:limit:value")));
  watch.emplace_back("watch:limit:value=40960.0");
  ScriptedHost host(watch);
  EXPECT_EQ(host.run(row(0)).status, Level::kOk);
  EXPECT_EQ(host.run(row_with(0, "0, 4, 20480, 31, 52.10, Not Active, 0")).status, Level::kWarning);
}

using Silencing = ServeTest;

TEST_F(Silencing, ARangeHoldsBackShowsInStatusAndWhatStandsIsSentAtItsEnd) {
  const Inbox inbox;
  put("bin/rows", row(0, 95));
  std::optional<Served> served(std::in_place, workspace, config(webhook(inbox.url()), "ws01"));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  const auto silence = [&](const Words& words) {
    return workspace.gpusonde(Words{"silence", "--server", served->url(), "--token-file",
                                    workspace.path("data/admin-token")} +
                              words);
  };
  EXPECT_THAT(silence({"ws[01-03]", "--for", "2h"}).err, HasSubstr("does not watch ws[02-03]"));
  EXPECT_THAT(silence({"gpu*", "--for", "2h"}).err, HasSubstr("does not watch gpu*"));
  EXPECT_THAT(silence({"ws01", "--for", "2h", "--gpu", "deadbeef"}).err, HasSubstr("no card"));
  EXPECT_THAT(silence({"ws01", "--for", "2"}).err, HasSubstr("--for"));
  EXPECT_EQ(served->change("POST", "silences", {{"host", "ws[01-"}, {"duration", "1h"}}).status,
            400);
  const nlohmann::json made =
      silence({"WS[01-01],lab*", "--for", "2h", "--comment", "new fans", "--format", "json"})
          .json();
  EXPECT_THAT(workspace.gpusonde({"status", "--server", served->url()}).out,
              testing::AllOf(HasSubstr("Silenced until"), HasSubstr("new fans")));
  EXPECT_EQ(served->change("POST", "silences", {{"host", "ws[02-09]"}, {"duration", "1h"}}).status,
            201);

  ASSERT_TRUE(served->polls(6));
  served.emplace(workspace, config(webhook(inbox.url()), "ws[01-02]"));
  ASSERT_TRUE(eventually([&] { return served->alerts().size() == 2; }) && served->polls(6));
  EXPECT_EQ(inbox.notices(), Words{"firing ws01 hot"});
  EXPECT_THAT(silence({"--end", made.at(0)["id"]}).out, HasSubstr("ws[02-09]"));
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot", "firing ws01 hot"}));
}

}  // namespace
}  // namespace gpusonde::test
