// The schedule, signals, and faults of the machine that it runs on.
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <cmath>

#include <csignal>
#include <filesystem>

#include "support/served.hpp"

namespace gpusonde::test {
namespace {

using Daemon = ServeTest;

TEST_F(Daemon, WorksWithNoFileAndOneLoginForEachHost) {
  Served served(workspace, {"ws[01-03]", "--interval", "0.2"});
  ASSERT_TRUE(served.polls(5));
  ASSERT_TRUE(eventually([&] { return served.api("hosts")["counts"]["hosts"]["up"] == 3; }));
  EXPECT_EQ(sshd.count_in_log("Accepted publickey"), 3);
  EXPECT_EQ(served.get("/healthz").json()["status"], "ok");
  served.process.signal(SIGTERM);
  EXPECT_EQ(served.process.wait().code, 0);
}

TEST_F(Daemon, ALateRunIsSkippedAndCountedAndNoneOverlap) {
  workspace.on_query("mkdir $here/running || touch $here/overlap; sleep 0.5; rmdir $here/running");
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls(4));
  EXPECT_GE(served.metric("gpusonde_host_skipped_runs_total"), 2);
  EXPECT_FALSE(workspace.has("bin/overlap"));
}

TEST_F(Daemon, ACollectorKeepsItsOwnInterval) {
  put("bin/behaviour", "case $1 in --query-compute-apps=*) echo >>$here/asked;; esac\n");
  const Served served(workspace, config("collector.processes.interval = '1h'"));
  ASSERT_TRUE(served.polls(6));
  EXPECT_EQ(workspace.read("bin/asked"), "\n");
  EXPECT_EQ(served.metric(R"(gpusonde_collector_success{host="ws01",collector="processes"})"), 1);
}

TEST_F(Daemon, AlignedRunsStartAtTheOffset) {
  workspace.on_query("date +%s >>$here/starts");
  const Served served(workspace,
                      config("align = true\noffset = 2", "ws[01-03]") + Words{"--interval", "5"});
  // The first run of each host comes at once.
  ASSERT_TRUE(eventually([&] { return workspace.read("bin/starts").size() >= 66; }));
  for (size_t run = 3; run < 6; ++run)
    EXPECT_THAT(std::stoll(workspace.read("bin/starts").substr(11 * run, 10)) % 5,
                testing::AnyOf(2, 3));
}

TEST_F(Daemon, AReloadKeepsConnectionsAndAWrongFileChangesNothing) {
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  config("watch.hot.critical = 50\nwatch.hot.warning = 45\ntimeuot = 3");
  served.process.signal(SIGHUP);
  ASSERT_TRUE(served.logs("the old configuration stays"));
  EXPECT_THAT(served.process.output_so_far(), HasSubstr("line 8 of"));
  ASSERT_TRUE(served.polls(5));
  EXPECT_EQ(served.alerts(), Words());
  EXPECT_EQ(served.metric("gpusonde_reload_success"), 0);

  put("bin/rows", row(0, 70) + row(1, 30));
  config("watch.hot.critical = 65\nwatch.hot.warning = 60", "ws[01-02]");
  served.process.signal(SIGHUP);
  ASSERT_TRUE(eventually([&] { return served.alerts().size() == 2; }));
  EXPECT_EQ(sshd.count_in_log("Accepted publickey"), 2);
}

TEST_F(Daemon, AReloadReadsTheHostsFileAgainAndABadOneChangesNothing) {
  put("hosts.csv", "rack,host\nA3,ws02\n");
  const Served served(workspace, config("[[probe]]\nhosts-file = 'hosts.csv'"));
  const auto host_count = [&] { return served.api("hosts")["hosts"].size(); };
  ASSERT_TRUE(eventually([&] { return host_count() == 2; }));
  for (const auto& [text, words] :
       Environment{{"ws02,A3,8\n", "At line 1 of"}, {"rack,host\n", "names no host"}}) {
    put("hosts.csv", text);
    served.process.signal(SIGHUP);
    ASSERT_TRUE(served.logs(words));
  }
  std::filesystem::remove(workspace.path("hosts.csv"));
  served.process.signal(SIGHUP);
  ASSERT_TRUE(served.logs("No such file"));
  ASSERT_TRUE(served.polls());
  EXPECT_EQ(host_count(), 2);

  put("hosts.csv", "rack,host\nA3,ws[02:04]\n");
  served.process.signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return host_count() == 4; }));
}

TEST_F(Daemon, AHostThatIsTakenOutIsNotCalledResolved) {
  const Inbox inbox;
  put("bin/rows", row(0, 95));
  const Served served(workspace, config(webhook(inbox.url())));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  config("watch.hot.enabled = false\n" + webhook(inbox.url()), "ws02");
  served.process.signal(SIGHUP);
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot", "unwatched ws01 hot"}));
}

TEST_F(Daemon, AnEditedWatchIsNoRecoveryAndNorIsOneThatIsTurnedOff) {
  const Inbox inbox;
  put("bin/rows", row(0, 85));
  const Served served(workspace, config(webhook(inbox.url())));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  config("watch.hot.critical = 99\n" + webhook(inbox.url()));
  served.process.signal(SIGHUP);
  ASSERT_TRUE(served.logs("reloaded") && served.polls(6));
  config("watch.hot.enabled = false\n" + webhook(inbox.url()));
  served.process.signal(SIGHUP);
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot", "unwatched ws01 hot"}));
  EXPECT_THAT(served.process.output_so_far(), Not(HasSubstr("RESOLVED")));
}

TEST_F(Daemon, AWatchThatIsEditedWhileItsCollectorFailsIsNoRecovery) {
  const Inbox inbox;
  put("bin/rows", row(0, 85));
  const Served served(workspace, config(webhook(inbox.url())));
  ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  put("bin/behaviour", "echo 'Failed to initialize NVML: Insufficient Permissions'; exit 4\n");
  ASSERT_TRUE(served.polls());
  config("watch.hot.critical = 99\n" + webhook(inbox.url()));
  served.process.signal(SIGHUP);
  ASSERT_TRUE(served.logs("reloaded") && served.polls(6));
  EXPECT_EQ(served.alerts(), Words{"ws01 hot warning"});
  put("bin/behaviour", "");
  ASSERT_TRUE(served.polls(6));
  config("watch.hot.critical = 99\nignore = '" + uuid(0) + "'\n" + webhook(inbox.url()));
  served.process.signal(SIGHUP);
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot", "unwatched ws01 hot"}));
}

TEST_F(Daemon, HistoryIsKeptForATimeWithItsUnitAndIsNotPrunedBesideTheServer) {
  const auto check = [&](const std::string& time) {
    return workspace.gpusonde(
        {"config", "check", config("[server.history]\nkeep-hourly-means = " + time).back()});
  };
  EXPECT_THAT(check("8760").err, HasSubstr("with its unit"));
  EXPECT_EQ(check("'730d'").code, 0);
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  EXPECT_THAT(
      workspace.gpusonde({"history", "--data-dir", workspace.path("data"), "--prune-before", "1d"})
          .err,
      HasSubstr("Stop it"));
}

TEST_F(Daemon, ALogThatNobodyReadsHoldsUpNothing) {
  ASSERT_EQ(mkfifo(workspace.path("pipe").c_str(), 0600), 0);
  const Descriptor pipe(open(workspace.path("pipe").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  while (write(pipe.get(), "x", 1) == 1) continue;
  const std::string address = "127.0.0.1:" + free_port();
  const Process server(Words{kProgram, "serve", "--listen", address} +
                           config("[server]\nlog-file = '" + workspace.path("pipe") + "'"),
                       workspace.environment);
  EXPECT_TRUE(eventually([&] {
    return sample_in(fetch("http://" + address + "/metrics/server", {"-m", "5"}).body,
                     "gpusonde_runs_total") > 3;
  }));
}

TEST_F(Daemon, ALoopbackRequestAndItsTokenGoToNoProxy) {
  const Inbox proxy;
  const Served served(workspace, config());
  ASSERT_TRUE(served.polls());
  workspace.environment["http_proxy"] = proxy.url();
  EXPECT_EQ(workspace.gpusonde({"status", "--server", served.url()}).code, 0);
  EXPECT_EQ(proxy.requests().size(), 0);
}

TEST_F(Daemon, ReloadsLeaveNoLoginToAJumpHostBehind) {
  const SshServer bastion(workspace, {.name = "bastion"});
  const std::string others = workspace.read(".ssh/config");
  const auto with_new_login = [&](size_t number) {
    put(".ssh/config",
        fmt::format("Host bastion\nHostKeyAlias bastion{}\nHostName 127.0.0.1\nPort {}\nUser "
                    "monitor\nIdentityFile ~/id\nStrictHostKeyChecking accept-new\n",
                    number, bastion.port()) +
            others);
    return config("protocol.ssh.jump = 'bastion'");
  };
  const Served served(workspace, with_new_login(0));
  for (size_t logins = 1; logins <= 3; ++logins) {
    ASSERT_TRUE(eventually([&] { return sshd.count_in_log("Accepted publickey") == logins; }));
    with_new_login(logins);
    served.process.signal(SIGHUP);
  }
  EXPECT_TRUE(eventually([&] {
    return bastion.count_in_log("Accepted publickey") == 4 &&
           bastion.count_in_log("Disconnected from user") == 3;
  })) << bastion.log();
}

TEST_F(Daemon, AHostThatIsTakenOutJustBeforeARestartIsNotCalledResolved) {
  const Inbox inbox;
  put("bin/rows", row(0, 95));
  {
    Served served(workspace, config(webhook(inbox.url())));
    ASSERT_TRUE(inbox.comes_to({"firing ws01 hot"}));
    config("watch.hot.enabled = false\n[[receiver]]\nkind = 'webhook'\nurl = '" + inbox.url() + "'",
           "ws02");
    served.process.signal(SIGHUP);
    ASSERT_TRUE(served.logs("reloaded"));
    served.process.signal(SIGTERM);
    served.process.wait();
  }
  const Served served(workspace,
                      config("watch.hot.enabled = false\n" + webhook(inbox.url()), "ws02"));
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot", "unwatched ws01 hot"}));
}

TEST_F(Daemon, AForgetBeforeAHostsFirstTurnStartsNoSecondRun) {
  workspace.write(".ssh/config",
                  "Host off*\nPort " + free_port() + "\n" + workspace.read(".ssh/config"));
  workspace.on_query("mkdir $here/running || touch $here/overlap; sleep 2; rmdir $here/running");
  const Served served(workspace, config("", "off[001-400]', 'ws01"));
  EXPECT_EQ(served.change("POST", "hosts/ws01/forget").status, 200);
  EXPECT_TRUE(eventually([&] { return served.api("hosts/ws01")["state"] == "up"; }));
  EXPECT_FALSE(workspace.has("bin/overlap"));
}

TEST_F(Daemon, TheLogIsJsonWithoutSecretsAndIsOpenedAgain) {
  workspace.write("token", "a-token-of-some-length\n");
  const Served served(
      workspace,
      config("[server]\nlog-file = '~/log'\nlog-format = 'json'\ntoken-file = '~/token'"));
  const std::string log = workspace.read("log");
  EXPECT_TRUE(nlohmann::json::parse(log.substr(0, log.find('\n'))).contains("message"));
  EXPECT_THAT(log, Not(HasSubstr("a-token-of-some-length")));
  EXPECT_THAT(log, Not(HasSubstr(served.admin_token())));
  std::filesystem::rename(workspace.path("log"), workspace.path("log.1"));
  served.process.signal(SIGHUP);
  EXPECT_TRUE(
      eventually([&] { return workspace.read("log").find("reloaded") != std::string::npos; }));
}

TEST_F(Daemon, EachWayOfNotStartingHasItsExitCode) {
  const Served served(workspace, config());
  const auto start = [&](const std::string& folder, const std::string& address) {
    return workspace.gpusonde(
        {"serve", "ws01", "--data-dir", workspace.path(folder), "--listen", address});
  };
  EXPECT_EQ(start("other", "nowhere").code, 3);
  EXPECT_EQ(start("data", "127.0.0.1:0").code, 4);
  EXPECT_EQ(start("other", served.address()).code, 5);
  workspace.write("damaged/state.db", std::string(5000, 'x'));
  EXPECT_EQ(start("damaged", "127.0.0.1:0").code, 4);
  EXPECT_EQ(workspace.read("damaged/state.db"), std::string(5000, 'x'));
}

TEST_F(Daemon, ConfigCheckGivesFileAndLine) {
  const auto check = [&](const std::string& tables) {
    return workspace.gpusonde({"config", "check", config(tables).back()});
  };
  EXPECT_THAT(check("").out, testing::EndsWith("The file is good.\n"));
  for (const char* wrong :
       {"[server]\nshard = '3/2'", "[server]\nlisen = ':1'", "[[receiver]]\nkind = 'mail'",
        "[server.history]\nmax-size = 'big'", "\nwatch.hot.critical = 'high'"}) {
    const Ended ended = check(wrong);
    EXPECT_THAT(ended.err, HasSubstr("line 7 of")) << wrong;
    EXPECT_EQ(ended.code, 3);
  }
  EXPECT_THAT(check("[server]\nlisten = '0.0.0.0:9840'").err, HasSubstr("Set server:token-file"));
  EXPECT_EQ(check("[server]\nlisten = '0.0.0.0:9840'\npublic = true").code, 0);
  EXPECT_EQ(sshd.count_in_log("Accepted"), 0);
}

TEST_F(Daemon, TellsSystemd) {
  const Descriptor listener(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0));
  sockaddr_un address{AF_UNIX, {}};
  workspace.path("notify").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  workspace.environment["NOTIFY_SOCKET"] = workspace.path("notify");
  const Served served(workspace, config());
  const auto hears = [&](const char* words) {
    return eventually([&] {
      std::array<char, 200> message{};
      return recv(listener.get(), message.data(), 199, 0) > 0 &&
             std::string_view(message.data()).starts_with(words);
    });
  };
  EXPECT_TRUE(hears("READY=1"));
  served.process.signal(SIGTERM);
  EXPECT_TRUE(hears("STOPPING=1"));
}

TEST_F(Daemon, AFullDiskStopsNeitherPollingNorAlertsAndTheStateCatchesUp) {
  const Inbox inbox;
  const Words flags = config(webhook(inbox.url()));
  std::optional<Served> served(std::in_place, workspace, flags);
  ASSERT_TRUE(served->polls());
  rlimit limit{8192, RLIM_INFINITY};
  ASSERT_EQ(prlimit(served->process.id(), RLIMIT_FSIZE, &limit, nullptr), 0);
  put("bin/rows", row(0) + row(1, 95));
  EXPECT_TRUE(served->logs("History is not being written") &&
              served->logs("State is not being saved"));
  EXPECT_TRUE(inbox.comes_to({"firing ws01 hot"}));
  limit.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(served->process.id(), RLIMIT_FSIZE, &limit, nullptr), 0);
  ASSERT_TRUE(served->logs("History is being written again") &&
              served->logs("State is being saved again"));
  served->process.signal(SIGKILL);
  served->process.wait();
  served.emplace(workspace, flags);
  EXPECT_EQ(served->alerts(), Words{"ws01 hot critical"});
  EXPECT_EQ(served->api("events?kind=alert").size(), 1);
}

TEST_F(Daemon, PollingGoesOnWhenTheClockIsSetBack) {
  workspace.environment["LD_PRELOAD"] = module_path("shifted_clock");
  workspace.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0";
  workspace.environment["CLOCK_SHIFT_FILE"] = workspace.path("shift");
  const Served served(workspace, config("align = true"));
  ASSERT_TRUE(served.polls());
  workspace.write("shift", "");
  EXPECT_TRUE(served.logs("The clock has jumped back by 86400 s"));
  EXPECT_TRUE(served.polls());
}

TEST(Programs, OnlyTheServerLoadsItsLibraries) {
  const auto libraries = [](const std::string& program) {
    return Process({"/usr/bin/ldd", program}, {}).wait().out;
  };
  EXPECT_THAT(libraries(kProgram), Not(testing::ContainsRegex("curl|sqlite|microhttpd")));
  EXPECT_THAT(libraries(kProgram + "-serve"), HasSubstr("sqlite"));
}

}  // namespace
}  // namespace gpusonde::test
