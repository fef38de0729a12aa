#include <filesystem>

#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

class HostKey : public testing::Test {
 protected:
  Ended check(const Words& more = {}) const {
    return workspace.run(server.command() + Words{"-i", workspace.path("id")} + more);
  }
  std::string line(const std::string& key) const {
    return server.known_hosts_name() + " " + key + "\n";
  }
  std::string strangers_key() const { return workspace.read("id.pub").substr(0, 80); }
  void know(const std::string& lines) const { workspace.write(".ssh/known_hosts", lines); }

  Workspace workspace;
  SshServer server{
      workspace, {.config = "PasswordAuthentication yes", .host_key_types = {"ed25519", "ecdsa"}}};
  const std::string first_seen = ".local/state/gpusonde/host_keys";
};

TEST_F(HostKey, AnUnknownOneIsRefusedWithTheWayToPinIt) {
  const Ended ended = check();
  EXPECT_EQ(outcome_of(ended), "misconfigured/host-key-unknown");
  EXPECT_THAT(message_of(ended), HasSubstr("--fingerprint " + server.fingerprint()));
  EXPECT_EQ(ended.code, 3);
}

TEST_F(HostKey, AWrongPinIsFinalAndNothingIsSent) {
  know(line(server.public_key()));
  workspace.environment["GPUSONDE_SSH_PASSWORD"] = kPassword;
  const Ended ended = check({"--fingerprint", workspace.fingerprint_of("id"), "--trust-first"});
  EXPECT_EQ(outcome_of(ended), "misconfigured/host-key-changed");
  EXPECT_THAT(message_of(ended), HasSubstr(server.fingerprint()));
  EXPECT_EQ(server.count_in_log("userauth-request"), 0);
  EXPECT_FALSE(workspace.has(first_seen));
  // The log would have shown it.
  EXPECT_EQ(outcome_of(check()), "ok");
  EXPECT_TRUE(eventually([&] { return server.count_in_log("userauth-request") > 0; }));
}

TEST_F(HostKey, APinDecidesBeforeKnownHosts) {
  know(line(strangers_key()));
  EXPECT_EQ(outcome_of(check({"--fingerprint", server.fingerprint()})), "ok");
}

TEST_F(HostKey, KnownHostsWithAnotherTypeOfKeyNeedsNoSecondConnection) {
  know(line(server.public_key("ecdsa")));
  EXPECT_EQ(outcome_of(check()), "ok");
  EXPECT_EQ(server.count_in_log("Connection from"), 1);
}

TEST_F(HostKey, HashedKnownHostsWorkAndAreNeverEdited) {
  std::string lines;
  for (int host = 0; host < 300; ++host)
    lines += fmt::format("other{} {}\n", host, strangers_key());
  know(lines + line(server.public_key("ecdsa")));
  workspace.run({"ssh-keygen", "-H", "-f", workspace.path(".ssh/known_hosts")});
  const std::string hashed = workspace.read(".ssh/known_hosts");
  ASSERT_THAT(hashed, Not(HasSubstr("127.0.0.1")));
  EXPECT_EQ(outcome_of(check({"--trust-first"})), "ok");
  EXPECT_EQ(workspace.read(".ssh/known_hosts"), hashed);
  EXPECT_FALSE(workspace.has(first_seen));
}

TEST_F(HostKey, WildcardsAndNegations) {
  know("[127.0.*]:* " + server.public_key() + "\n");
  EXPECT_EQ(outcome_of(check()), "ok");
  know("[127.0.*]:*,![127.0.0.?]:* " + server.public_key() + "\n");
  EXPECT_EQ(outcome_of(check()), "misconfigured/host-key-unknown");
}

TEST_F(HostKey, ACorruptLineDoesNotSpoilAGoodOne) {
  const std::string file =
      workspace.write("hosts", "\xEF\xBB\xBF# comment\r\n" + line("ssh-ed25519 AAAA!!") + "\r\n  " +
                                   line(server.public_key() + " x\r"));
  EXPECT_EQ(outcome_of(check({"--known-hosts", file})), "ok");
}

TEST_F(HostKey, AChangedOneIsRefusedEvenWithTrustFirst) {
  know("# first line\n" + line(strangers_key()));
  const Ended ended = check({"--trust-first"});
  EXPECT_EQ(outcome_of(ended), "misconfigured/host-key-changed");
  EXPECT_THAT(message_of(ended), HasSubstr("line 2 of " + workspace.path(".ssh/known_hosts")));
}

TEST_F(HostKey, OnRecordOnlyWithATypeThatTheServerLacksIsChanged) {
  know(line("ssh-rsa AAAAB3NzaC1yc2E"));
  EXPECT_EQ(outcome_of(check({"--trust-first"})), "misconfigured/host-key-changed");
}

TEST_F(HostKey, RevokedAlwaysRefuses) {
  know(line(server.public_key()) + "@revoked * " + server.public_key() + "\n");
  EXPECT_EQ(outcome_of(check()), "misconfigured/host-key-revoked");
  EXPECT_EQ(outcome_of(check({"--fingerprint", server.fingerprint()})),
            "misconfigured/host-key-revoked");
}

TEST_F(HostKey, ACertificateAuthorityIsNamedWithTheWayRound) {
  know("@cert-authority * " + strangers_key() + "\n");
  EXPECT_THAT(message_of(check()),
              testing::AllOf(HasSubstr("@cert-authority"), HasSubstr("--fingerprint")));
}

TEST_F(HostKey, TrustFirstKeepsTheKeyAndForgetLeavesIt) {
  EXPECT_EQ(outcome_of(check({"--trust-first"})), "ok");
  EXPECT_THAT(workspace.read(first_seen), HasSubstr(line(server.public_key())));
  EXPECT_EQ(
      workspace.gpusonde({"forget", "-H", "127.0.0.1", "-p", server.port(), "-l", "monitor"}).code,
      0);
  EXPECT_EQ(outcome_of(check()), "ok");
  workspace.write(first_seen, line(strangers_key()));
  EXPECT_EQ(outcome_of(check({"--trust-first"})), "misconfigured/host-key-changed");
}

TEST_F(HostKey, TrustFirstRefusesWhenItsFileCannotBeUsed) {
  std::filesystem::create_directories(workspace.path(first_seen));
  EXPECT_EQ(outcome_of(check({"--trust-first"})), "misconfigured/host-key-unknown");
  const std::string not_a_directory = workspace.path("id");
  EXPECT_EQ(outcome_of(check({"--trust-first", "--state-dir", not_a_directory})),
            "misconfigured/host-key-unknown");
}

TEST_F(HostKey, AKnownHostsFileThatWasNamedMustExist) {
  EXPECT_THAT(outcome_of(check({"--known-hosts", workspace.path("typo")})),
              HasSubstr("No such file"));
}

TEST(HostKeyPin, MayBeOfAnyOfTheServersTypes) {
  for (const bool is_dropbear : {false, true}) {
    const Workspace workspace;
    const SshServer server(
        workspace, {.is_dropbear = is_dropbear, .host_key_types = {"ed25519", "ecdsa", "rsa"}});
    const auto pinned = [&](const std::string& fingerprint) {
      return outcome_of(workspace.run(
          server.command() + Words{"-i", workspace.path("id"), "--fingerprint", fingerprint}));
    };
    for (const char* type : {"ed25519", "ecdsa", "rsa"})
      EXPECT_EQ(pinned(server.fingerprint(type)), "ok");
    EXPECT_EQ(pinned(workspace.fingerprint_of("id")), "misconfigured/host-key-changed");
  }
}

TEST(HostKeyPin, AWrongOneIsNamedByAServerWithASingleKey) {
  for (const bool is_dropbear : {false, true}) {
    const Workspace workspace;
    const SshServer server(workspace, {.is_dropbear = is_dropbear});
    for (int attempt = 0; attempt < 5; ++attempt) {
      EXPECT_EQ(outcome_of(workspace.run(server.command() +
                                         Words{"--fingerprint", workspace.fingerprint_of("id")})),
                "misconfigured/host-key-changed");
    }
  }
}

}  // namespace
}  // namespace gpusonde::test
