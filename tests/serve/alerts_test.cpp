// From a fault behind sshd to a receiver.
#include <csignal>

#include "engine/probe/engine.hpp"
#include "server/notify/alert_store.hpp"
#include "support/served.hpp"

namespace gpusonde::test {
namespace {

class Alerts : public ServeTest {
 protected:
  const std::string hot = row(0) + row(1, 95);
  const Inbox inbox;
};

TEST_F(Alerts, ManyHostsShareOneMessage) {
  put("bin/rows", hot);
  const Served served(workspace, config("[[receiver]]\nkind = 'webhook'\ngroup-wait = 5\nurl = '" +
                                            inbox.url() + "'",
                                        "ws[01-03]"));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot", "firing ws02 hot", "firing ws03 hot"}));
  EXPECT_EQ(inbox.requests().size(), 1);
}

TEST_F(Alerts, AlertmanagerGetsAHeartbeatWhenAllIsWell) {
  const Served served(workspace, config(webhook(inbox.url(), "alertmanager") + "heartbeat = true"));
  ASSERT_TRUE(eventually([&] { return !inbox.requests().empty(); }));
  EXPECT_EQ(nlohmann::json::parse(inbox.requests()[0].body)[0]["labels"]["alertname"],
            "GpusondeHeartbeat");
}

TEST_F(Alerts, AKillResolvesAndRepeatsNothing) {
  const Words flags = config(webhook(inbox.url()));
  put("bin/rows", hot);
  std::optional<Served> served(std::in_place, workspace, flags);
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  const auto since = served->api("alerts")[0]["since"];
  ASSERT_TRUE(eventually([&] { return served->api("events?kind=alert").size() == 1; }));
  // A message may come twice until its delivery is stored. The last route answers after a write.
  ASSERT_TRUE(eventually([&] {
    return served->metric("gpusonde_notifications_sent_total") == 1 &&
           served->metric("gpusonde_notifications_waiting") == 0;
  }));
  ASSERT_EQ(served->get("/api/v1/reservations").status, 200);
  for (int runs = 1; runs <= 4; ++runs) {
    served->process.signal(SIGKILL);
    served->process.wait();
    served.emplace(workspace, flags);
    EXPECT_EQ(served->alerts(), Words{"ws01 hot critical"});
    ASSERT_TRUE(served->polls(runs));
  }
  EXPECT_EQ(served->api("alerts")[0]["since"], since);
  EXPECT_EQ(served->api("events?kind=alert").size(), 1);
  EXPECT_THAT(served->api("history"), Not(testing::IsEmpty()));
  put("bin/rows", rows(2));
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot", "resolved ws01 hot"}));
}

TEST_F(Alerts, ACardThatWentWhileTheServerWasDownIsMissedEvenWithoutHistory) {
  const Words flags = config("[server.history]\nenabled = false");
  {
    Served before(workspace, flags);
    ASSERT_TRUE(before.polls());
    EXPECT_EQ(before.get("/api/v1/history").status, 404);
    before.process.signal(SIGTERM);
    EXPECT_EQ(before.process.wait().code, 0);
  }
  EXPECT_FALSE(workspace.has("data/history.db"));
  put("bin/rows", row(0));
  const Served served(workspace, flags);
  ASSERT_TRUE(served.comes_to({"ws01 vanished critical"}));
  workspace.environment["GPUSONDE_TOKEN"] = served.admin_token();
  const Ended ended =
      workspace.gpusonde({"forget", "-H", "ws01", uuid(1), "--server", served.url()});
  EXPECT_EQ(ended.code, 0) << ended.err;
  EXPECT_TRUE(served.comes_to({}));
}

TEST_F(Alerts, TheQueueOfAReceiverThatIsDownSurvivesAKill) {
  const std::string port = free_port();
  const Words flags = config(webhook("http://127.0.0.1:" + port + "/secret-path"));
  put("bin/rows", hot);
  {
    const Served served(workspace, flags);
    ASSERT_TRUE(served.logs("does not take messages, which are kept"));
    put("bin/rows", rows(2));
    ASSERT_TRUE(eventually([&] { return served.metric("gpusonde_notifications_waiting") == 2; }));
    ASSERT_TRUE(served.polls(8));
    EXPECT_EQ(served.get("/healthz").json()["status"], "degraded");
    EXPECT_THAT(served.process.output_so_far(), Not(HasSubstr("secret-path")));
  }
  const Inbox back(port);
  const Served served(workspace, flags);
  EXPECT_TRUE(back.comes_to({"firing ws01 hot", "resolved ws01 hot"}));
}

TEST_F(Alerts, ASilenceHoldsTheMessageBackUntilItIsEnded) {
  const Served served(workspace, config(webhook(inbox.url())));
  EXPECT_EQ(served.change("POST", "silences", {{"host", "ws01"}}).status, 400);
  const Fetched made = served.change("POST", "silences", {{"host", "ws01"}, {"duration", "1h"}});
  ASSERT_EQ(made.status, 201) << made.body;
  put("bin/rows", hot);
  ASSERT_TRUE(served.comes_to({"ws01 hot critical"}) && served.polls(8));
  EXPECT_EQ(served.api("alerts")[0]["silenced_until"], made.json()["until"]);
  EXPECT_EQ(inbox.notices(), Words());
  EXPECT_EQ(served.change("DELETE", "silences/" + made.json()["id"].get<std::string>()).status,
            204);
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot"}));
}

TEST_F(Alerts, ASilenceEndsByItself) {
  const Served served(workspace, config(webhook(inbox.url())));
  ASSERT_EQ(served.change("POST", "silences", {{"watch", "hot"}, {"duration", "3s"}}).status, 201);
  put("bin/rows", hot);
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  EXPECT_THAT(served.api("silences"), testing::IsEmpty());
}

TEST_F(Alerts, AHostThatStaysUnreachableIsOneUnlessThatIsTurnedOff) {
  workspace.write(".ssh/config",
                  "Host off*\nPort " + free_port() + "\n" + workspace.read(".ssh/config"));
  const Served served(
      workspace, config("watch.unreachable.after = 1\n" + webhook(inbox.url()) +
                            "[[probe]]\nhosts = ['off-desktop']\nwatch.unreachable.enabled = false",
                        "off-server"));
  ASSERT_TRUE(inbox.comes_to({"firing off-server unreachable"}));
  ASSERT_TRUE(served.polls(1));
  EXPECT_EQ(served.alerts(), Words{"off-server unreachable critical"});
  EXPECT_EQ(served.api("hosts")["counts"]["hosts"]["unreachable"], 2);
}

TEST_F(Alerts, OtherTroubleDoesNotShortenTheWaitForUnreachable) {
  store::StateStore state(workspace.path("state.db"));
  notify::AlertStore book(state);
  Engine engine{SettingsTree()};
  SettingsTree tree;
  tree.set("host", "ws01", "the test");
  const ProbeSettings settings = engine.compile_own(tree);
  Result result;
  result.host = "ws01";
  const auto watches_at = [&](int minute, Outcome outcome) {
    result.collections.resize(1);
    result.collections[0].manifest = engine.plugins().find("gpus");
    result.collections[0].failure = Problem{outcome, Reason::kTimeout, "made up"};
    std::vector<store::StateStore::Change> changes;
    book.update(result, settings, Deadline() + std::chrono::minutes(minute), changes);
    Words watches;
    for (const Alert& alert : book.all()) watches.push_back(alert.watch);
    return watches;
  };
  EXPECT_EQ(watches_at(0, Outcome::kFailed), Words());
  EXPECT_EQ(watches_at(6, Outcome::kFailed), Words{"unchecked"});
  EXPECT_EQ(watches_at(7, Outcome::kUnreachable), Words{"unchecked"});
  EXPECT_EQ(watches_at(13, Outcome::kUnreachable), (Words{"unchecked", "unreachable"}));
}

TEST_F(Alerts, ADeadJumpHostIsOneAlert) {
  workspace.write(".ssh/config", "Host ws*\nProxyJump bastion\nHost bastion\nPort " + free_port() +
                                     "\n" + workspace.read(".ssh/config"));
  const Served served(
      workspace, config("watch.unreachable.after = 1\n" + webhook(inbox.url()), "ws[001-200]"));
  ASSERT_TRUE(eventually(
      [&] { return served.get("/api/v1/alerts").body.find("200 hosts") != std::string::npos; }));
  EXPECT_EQ(served.alerts(), Words{"bastion unreachable critical"});
  EXPECT_TRUE(inbox.comes_to({"firing bastion unreachable"}));
}

TEST_F(Alerts, TheIdleWatchNamesTheHolderAndChatGetsNoMarkup) {
  put("bin/rows", row_with(0, "0, 20000, 40960, 31, 52.10, Not Active, 0"));
  put("bin/apps", uuid(0) + ", 4194000, 20000, python3\n");
  put("bin/ps", "#!/bin/sh\necho '4194000 90000 <!channel> -'\n");
  {
    const Served by_default(workspace, config(), "other");
    ASSERT_TRUE(by_default.polls(5));
    EXPECT_EQ(by_default.alerts(), Words());
  }
  const Served served(workspace,
                      config("watch.idle.enabled = true\ncollector.processes.idle-after = 1\n" +
                             webhook(inbox.url(), "slack")));
  ASSERT_TRUE(served.comes_to({"ws01 idle warning"}));
  ASSERT_TRUE(eventually([&] { return !inbox.requests().empty(); }));
  const std::string text = nlohmann::json::parse(inbox.requests()[0].body)["text"];
  EXPECT_THAT(text, StartsWith("WARNING ws01 idle"));
  EXPECT_THAT(text, HasSubstr("by &lt;!channel&gt;"));
}

TEST_F(Alerts, NotifyTestTriesEachReceiver) {
  const Ended ended = workspace.gpusonde(
      Words{"notify-test"} +
      config(webhook(inbox.url()) + "token-file = '" + workspace.write("token", "sesame\n") +
             "'\n" + webhook("http://127.0.0.1:" + free_port(), "slack")));
  EXPECT_EQ(inbox.notices(), (Words{"firing notify-test test", "resolved notify-test test"}));
  EXPECT_EQ(inbox.requests().at(0).header("authorization"), "Bearer sesame");
  EXPECT_THAT(ended.out, testing::ContainsRegex("'webhook'.* took it.*'slack'.* did not take it"));
  EXPECT_EQ(ended.code, 3);
}

}  // namespace
}  // namespace gpusonde::test
