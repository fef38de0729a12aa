// Names, addresses, and connections that fail.
#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>

#include "engine/probe/engine.hpp"
#include "support/relay.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

class Network : public testing::Test {
 protected:
  // A probe in this process, which keeps its connection between runs.
  std::unique_ptr<Probe> open(const SshServer& server, const std::string& port) {
    SettingsTree tree = settings_from_json(server.settings_json());
    tree.set("protocol:ssh:port", port, "the test");
    return engine.open(tree);
  }

  std::string run(Probe& probe, double seconds = 30) {
    const Result result = probe.run_and_wait(state, deadline_in(Seconds(seconds)));
    return result.collections[0].failure ? result.collections[0].failure->reason_name() : "ok";
  }

  void idle(double seconds) {
    bool is_over = false;
    Timer timer(engine.loop());
    timer.at(deadline_in(Seconds(seconds)), [&] { is_over = true; });
    engine.loop().run_until([&] { return is_over; });
  }

  Workspace workspace;
  Engine engine{SettingsTree()};
  ProbeState state;
};

TEST_F(Network, Ipv6) {
  const Descriptor probe(socket(AF_INET6, SOCK_STREAM, 0));
  sockaddr_in6 address{AF_INET6, 0, 0, IN6ADDR_LOOPBACK_INIT, 0};
  if (bind(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    GTEST_SKIP() << "This machine has no ::1.";
  }
  const SshServer server(workspace, {.address = "::1"});
  EXPECT_EQ(outcome_of(server.check()), "ok");
  EXPECT_EQ(outcome_of(server.check({"-H", "[::1]"})), "ok");
}

TEST_F(Network, EveryAddressOfANameIsTried) {
  const SshServer server(workspace);
  const Words command = server.command() + server.login_flags() + Words{"-H", "both.test"};
  workspace.use_fake_resolver();
  EXPECT_EQ(outcome_of(workspace.run(command)), "ok");
}

TEST_F(Network, ANameThatIsUnknownOrNeverAnswered) {
  workspace.use_fake_resolver();
  const Words check{"check", "--format", "json", "-H"};
  EXPECT_EQ(outcome_of(workspace.gpusonde(check + Words{"absent.test"})),
            "unreachable/name-not-found");
  const Ended silent = workspace.gpusonde(check + Words{"silent.test", "-t", "0.5"});
  EXPECT_EQ(outcome_of(silent), "unreachable/timeout");
  EXPECT_THAT(message_of(silent), HasSubstr("looking up the name"));
}

TEST_F(Network, AClosedPort) {
  EXPECT_EQ(outcome_of(workspace.gpusonde(
                {"check", "--format", "json", "-H", "127.0.0.1", "-p", free_port()})),
            "unreachable/connection-refused");
}

TEST_F(Network, AServerThatAcceptsAndStaysSilentOrHangsUp) {
  const SshServer server(workspace);
  Relay relay(server.port(), Relay::Mode::kFrozen);
  const Ended silent = server.check({"-p", relay.port(), "-t", "1"});
  EXPECT_EQ(outcome_of(silent), "unreachable/timeout");
  EXPECT_THAT(message_of(silent), HasSubstr("handshake"));
  relay.set(Relay::Mode::kCutting);
  EXPECT_EQ(outcome_of(server.check({"-p", relay.port()})), "unreachable/disconnected");
}

TEST_F(Network, ACutInMidReplyTrustsNoRowAndLosesNoState) {
  const SshServer server(workspace);
  Relay relay(server.port());
  const Words through{"-p", relay.port()};
  workspace.set_rows(row(0, 85) + row(1));
  server.check(through);
  server.check(through);

  workspace.on_query("head -c 150 $here/rows; sleep 0.2; touch $here/half; sleep 2");
  Process check(server.command() + server.login_flags() + through, workspace.environment);
  ASSERT_TRUE(eventually([&] { return workspace.has("bin/half"); }));
  relay.set(Relay::Mode::kCutting);
  const Ended cut = check.wait();
  EXPECT_EQ(outcome_of(cut), "unreachable/disconnected");
  EXPECT_TRUE(cut.json()["collectors"]["gpus"]["instances"].empty());
  EXPECT_TRUE(cut.json()["alerts"].empty());

  relay.set(Relay::Mode::kPassing);
  workspace.on_query(":");
  EXPECT_EQ(server.check(through).code, 1);
}

TEST_F(Network, OneLoginServesManyRunsAndRekeying) {
  const SshServer server(workspace, {.config = "RekeyLimit 4K"});
  const auto probe = open(server, server.port());
  for (int number = 0; number < 40; ++number) ASSERT_EQ(run(*probe), "ok");
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 1);
  EXPECT_EQ(server.count_in_log("Starting session"), 1);
  EXPECT_GT(server.count_in_log("SSH2_MSG_NEWKEYS received"), 2);
}

TEST_F(Network, AnIdleSessionAnswersTheServersKeepalives) {
  const SshServer server(workspace, {.config = "ClientAliveInterval 1\nClientAliveCountMax 1"});
  const auto probe = open(server, server.port());
  EXPECT_EQ(run(*probe), "ok");
  idle(3.5);
  EXPECT_EQ(run(*probe), "ok");
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 1);
}

TEST_F(Network, AKeptConnectionThatWasCutIsOpenedAgainWithoutAFailedRun) {
  const SshServer server(workspace);
  Relay relay(server.port());
  const auto probe = open(server, relay.port());
  EXPECT_EQ(run(*probe), "ok");
  relay.set(Relay::Mode::kCutting);
  ASSERT_TRUE(eventually([&] { return server.count_in_log("Connection closed") > 0; }));
  relay.set(Relay::Mode::kPassing);
  EXPECT_EQ(run(*probe), "ok");
}

TEST_F(Network, AKeptConnectionThatDiedUnnoticedIsOpenedAgainInTheSameRun) {
  const SshServer server(workspace);
  Relay relay(server.port());
  SettingsTree tree = settings_from_json(server.settings_json());
  tree.set("protocol:ssh:port", relay.port(), "the test");
  tree.set("timeout", "3", "the test");
  const auto probe = engine.open(tree);
  EXPECT_EQ(run(*probe), "ok");
  relay.set(Relay::Mode::kForgetting);
  idle(0.1);
  EXPECT_EQ(run(*probe), "ok");
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 2);
}

TEST_F(Network, AFrozenHostIsATimeoutAndNotAHungDriver) {
  const SshServer server(workspace);
  Relay relay(server.port());
  const auto probe = open(server, relay.port());
  EXPECT_EQ(run(*probe), "ok");
  relay.set(Relay::Mode::kFrozen);
  idle(0.05);
  EXPECT_EQ(run(*probe, 0.5), "timeout");
  relay.set(Relay::Mode::kPassing);
  EXPECT_EQ(run(*probe), "ok");
}

TEST_F(Network, OneBrokenSessionLeavesAnotherAloneAndNoDescriptorLeaks) {
  const SshServer server(workspace);
  Relay relay(server.port(), Relay::Mode::kCutting);
  const auto healthy = open(server, server.port());
  const auto broken = open(server, relay.port());
  const auto descriptors = [] {
    size_t count = 0;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code ignored;
      count += std::filesystem::read_symlink(entry, ignored).string().starts_with("socket:");
    }
    return count;
  };
  EXPECT_EQ(run(*healthy), "ok");
  const size_t before = descriptors();
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(run(*broken), "disconnected");
    EXPECT_EQ(run(*healthy), "ok");
    EXPECT_EQ(run(*open(server, server.port())), "ok");
  }
  EXPECT_TRUE(eventually([&] { return descriptors() == before; }));
}

TEST_F(Network, AlgorithmsAreCurve25519UnlessSet) {
  const SshServer server(workspace);
  EXPECT_EQ(outcome_of(server.check()), "ok");
  EXPECT_EQ(server.count_in_log("kex: algorithm: curve25519"), 1);
  EXPECT_EQ(outcome_of(server.check({"--set", "protocol:ssh:key-exchange=ecdh-sha2-nistp384"})),
            "ok");
  EXPECT_EQ(server.count_in_log("kex: algorithm: ecdh-sha2-nistp384"), 1);
  EXPECT_THAT(outcome_of(server.check({"--set", "protocol:ssh:ciphers=rot13"})),
              HasSubstr("none of the algorithms"));
}

TEST_F(Network, TheUsersSshConfigDoesNotOverrideFlags) {
  const SshServer server(workspace);
  workspace.write(".ssh/config", "Host *\n Port 1\n User nobody\n UserKnownHostsFile /dev/null\n");
  EXPECT_EQ(outcome_of(server.check()), "ok");
}

}  // namespace
}  // namespace gpusonde::test
