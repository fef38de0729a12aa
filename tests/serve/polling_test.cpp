// The server keeps its word through reloads, restarts, slow runs and lost cards.
#include <csignal>
#include <filesystem>

#include "base/text.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/state_store.hpp"
#include "support/scripted_host.hpp"
#include "support/served.hpp"
#include "support/simulation.hpp"

namespace gpusonde::test {
namespace {

using Polling = ServeTest;

void stop(Served& served) {
  served.process.signal(SIGTERM);
  EXPECT_EQ(served.process.wait().code, 0);
}

TEST_F(Polling, GoesOnUnderAStormOfReloads) {
  const Served served(workspace, config("", "ws[01-04]") + Words{"--interval", "1"});
  ASSERT_TRUE(served.polls(2));
  const auto runs_of = [&](int host) {
    return served.metric(fmt::format(R"(gpusonde_host_runs_total{{host="ws0{}"}})", host));
  };
  std::vector<double> before;
  for (int host = 1; host <= 4; ++host) before.push_back(runs_of(host));
  const std::jthread storm([&](const std::stop_token& ending) {
    for (; !ending.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(20)))
      served.process.signal(SIGHUP);
  });
  for (int host = 1; host <= 4; ++host)
    EXPECT_TRUE(eventually([&] { return runs_of(host) >= before.at(size_t(host - 1)) + 5; }));
  EXPECT_EQ(sshd.count_in_log("Accepted publickey"), 4);
}

TEST_F(Polling, AHostThatGoesUnpolledIsNoticed) {
  const Inbox inbox;
  const Served served(
      workspace, config("watch.unchecked.after = 0\n" + webhook(inbox.url())) + Words{"-t", "3"});
  ASSERT_TRUE(served.polls());
  workspace.on_query("sleep 1");
  served.process.signal(SIGSTOP);
  std::this_thread::sleep_for(std::chrono::seconds(4));
  served.process.signal(SIGCONT);
  EXPECT_TRUE(served.logs("Not polled in time: ws01"));
  EXPECT_TRUE(served.logs("Every host is polled in time again"));
  EXPECT_TRUE(eventually([&] { return !inbox.notices().empty(); }));
  EXPECT_EQ(inbox.notices().at(0), "firing ws01 unchecked");
  EXPECT_TRUE(served.comes_to({}));
}

TEST_F(Polling, AVanishedCardFollowsItsLoginWhenANamesakeComesAndGoes) {
  const std::string login = "monitor@ws01:" + sshd.port();
  const std::string both = "ws01:" + free_port() + "', 'ws01";
  Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  put("bin/rows", row(0));
  ASSERT_TRUE(served.comes_to({"ws01 vanished critical"}));
  config("", both);
  served.process.signal(SIGHUP);
  EXPECT_TRUE(served.comes_to({login + " vanished critical"}));
  stop(served);
  const Served again(workspace, config());
  ASSERT_TRUE(again.polls());
  EXPECT_EQ(again.alerts(), Words{"ws01 vanished critical"});
}

TEST_F(Polling, TheFirstReleasesStateFollowsTooThoughItNamesNoLogin) {
  Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  stop(served);
  store::StateStore(workspace.path("data/state.db")).put({{"login", "ws01", nullptr}});
  put("bin/rows", row(0));
  const Served again(workspace, config("", "ws01', 'ws01:" + free_port()));
  EXPECT_TRUE(again.comes_to({"monitor@ws01:" + sshd.port() + " vanished critical"}));
}

TEST_F(Polling, AnEmptyDatabaseIsNotTakenForANewOne) {
  for (const std::string name : {"state.db", "history.db"}) {
    Served served(workspace, config());
    stop(served);
    std::filesystem::resize_file(workspace.path("data/" + name), 0);
    const Ended ended = workspace.gpusonde(
        Words{"serve", "--listen", "127.0.0.1:0", "--data-dir", workspace.path("data")} + config());
    EXPECT_EQ(ended.code, 4);
    EXPECT_THAT(ended.err, HasSubstr(name + "' is empty"));
    std::filesystem::remove(workspace.path("data/" + name));
  }
}

TEST_F(Polling, ForgetEndsWhatRestsOnThePastAndResolvesNothingElse) {
  const Inbox inbox;
  put("bin/rows", row(0, 85) + row(1));
  const Served served(workspace, config(webhook(inbox.url())));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  put("bin/rows", row(0, 85));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot", "firing ws01 vanished"}));
  const auto answer = served.change("POST", "hosts/ws01/forget").json();
  EXPECT_EQ(answer["ended"], nlohmann::json({"vanished"}));
  EXPECT_EQ(answer["standing"], nlohmann::json({"hot"}));
  ASSERT_TRUE(served.polls(5));
  EXPECT_TRUE(
      inbox.comes_to({"firing ws01 hot", "firing ws01 vanished", "resolved ws01 vanished"}));
}

TEST_F(Polling, AForgetDuringASlowRunSurvivesAKill) {
  {
    const Served served(workspace, config());
    ASSERT_TRUE(served.polls());
    put("bin/rows", row(0));
    ASSERT_TRUE(served.comes_to({"ws01 vanished critical"}));
    workspace.on_query("touch $here/slow; sleep 9");
    ASSERT_TRUE(eventually([&] { return workspace.has("bin/slow"); }));
    const auto answer = served.change("POST", "hosts/ws01/forget", {{"instance", uuid(1)}}).json();
    EXPECT_EQ(answer["undecided"], nlohmann::json({"vanished"}));
    served.process.signal(SIGKILL);
  }
  put("bin/behaviour", "");
  const Served again(workspace, config());
  EXPECT_TRUE(again.comes_to({}));
}

TEST_F(Polling, ACollectorThatIsDueRunsThoughTheConnectionHasToBeMadeAnew) {
  ScriptedHost host(
      {"collectors=gpus,processes", "interval=0.1", "collector:processes:interval=0.2"});
  host.replies["nvidia.apps"] = printed("");
  host.last = std::make_shared<const Result>(host.run(rows(2)));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  host.has_dead_connection = true;
  EXPECT_FALSE(host.run().find("processes")->is_kept);
  EXPECT_FALSE(host.has_dead_connection);
}

TEST_F(Polling, TotalsAreWholeAfterARestartAndSayThatTheyWait) {
  Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  EXPECT_EQ(served.api("hosts")["complete"], true);
  stop(served);
  workspace.on_query("sleep 15");
  const auto fleet = Served(workspace, config()).api("hosts");
  EXPECT_EQ(fleet["complete"], false);
  EXPECT_EQ(fleet["counts"]["gpus"]["unknown"], 2);
  EXPECT_EQ(fleet["hosts"][0]["gpus"][1]["model"], "NVIDIA A100-SXM4-40GB");
}

TEST_F(Polling, UsageCountsAllOfARunThatOutlastsTwoIntervals) {
  put("bin/apps", uuid(0) + ", 4194000, 9000, python\n");
  workspace.on_query("sleep 1.5");
  Served served(workspace, config());
  ASSERT_TRUE(served.polls(4));
  stop(served);
  store::Database history =
      store::open_history(workspace.path("data"), store::Database::Access::kRead);
  // Both cards are in use, and three runs of 1.5 s or more have followed the first.
  EXPECT_GE(history.number("SELECT sum(gpu_seconds) FROM usage"), 9);
}

TEST_F(Polling, AConsoleIsSentOnlyTheHostsThatHaveChanged) {
  const Served served(workspace, config("", "ws[01-03]") + Words{"--interval", "3600"});
  ASSERT_TRUE(eventually([&] { return served.api("hosts")["counts"]["hosts"]["up"] == 3; }));
  const std::string since = "hosts?since=" + served.api("hosts")["version"].get<std::string>();
  served.change("POST", "hosts/ws02/forget");
  ASSERT_TRUE(eventually([&] { return !served.api(since)["hosts"].empty(); }));
  const auto changes = served.api(since);
  EXPECT_EQ(changes["only_changes"], true);
  EXPECT_EQ(changes["hosts"][0]["host"], "ws02");
  EXPECT_LT(changes["hosts"].size(), 3);
  EXPECT_EQ(changes["counts"]["gpus"]["busy"], 6);
  config("", "ws[01-02]");
  served.process.signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return served.api(since)["only_changes"] == false; }));
  EXPECT_EQ(served.api("hosts?since=nonsense")["hosts"].size(), 2);
}

TEST_F(Polling, ABriefScrapeHasEveryNameOfTheShippedRulesAndDashboards) {
  const Simulation fleet(workspace, {"--hosts", "1"});
  const Served served(workspace, {"-F", workspace.path("sim/ssh_config"), "--hosts-file",
                                  workspace.path("sim/hosts"), "--interval", "3600"});
  ASSERT_TRUE(eventually([&] { return served.metric("gpusonde_host_up") == 1; }));
  const std::string full = served.get("/metrics", {"--compressed"}).body;
  const std::string brief = served.get("/metrics?detail=brief", {"--compressed"}).body;
  const std::string shipped =
      workspace
          .run({"sh", "-c",
                "grep -rhoE 'gpusonde_[a-z_]+' " SOURCE_DIR "/integrations/prometheus " SOURCE_DIR
                "/integrations/grafana | sort -u"})
          .out;
  ASSERT_GT(split(shipped, "\n").size(), 30);
  for (const std::string& name : split(shipped, "\n"))
    EXPECT_EQ(sample_in(brief, name + "{").has_value(), sample_in(full, name + "{").has_value())
        << name;
  EXPECT_EQ(sample_in(brief, "gpusonde_nvlink_state{"), 18);
  const auto lines = split(brief, "\n");
  EXPECT_LT(
      std::count_if(lines.begin(), lines.end(), [](const auto& one) { return one[0] != '#'; }),
      280);
  EXPECT_EQ(served.get("/metrics?detail=short").status, 400);
}

}  // namespace
}  // namespace gpusonde::test
