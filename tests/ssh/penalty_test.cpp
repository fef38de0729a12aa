// OpenSSH 10 with its defaults, which shuts out an address whose connections never log in.
#include <filesystem>

#include "base/files.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

class Penalties : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(kOpenSsh10 + "/bin/sshd"))
      GTEST_SKIP()
          << "OpenSSH 10 is not in build/openssh-10. scripts/test needs micromamba for it.";
    server.emplace(workspace, ServerOptions{.host_key_types = {"ed25519", "ecdsa", "rsa"},
                                            .is_openssh_10 = true});
  }
  Ended check(const Words& more) const {
    return workspace.run(server->command() + Words{"-i", workspace.path("id")} + more);
  }

  static constexpr size_t kBurst = 20;
  Workspace workspace;
  std::optional<SshServer> server;
};

TEST_F(Penalties, ChecksThatPinOtherKeyTypesTryThoseOnlyOnce) {
  for (size_t number = 0; number < kBurst; ++number) {
    for (const char* type : {"rsa", "ecdsa"})
      ASSERT_EQ(outcome_of(check({"--fingerprint", server->fingerprint(type)})), "ok") << number;
  }
  EXPECT_EQ(server->count_in_log("Connection from"), 2 * kBurst + 2 + 1);
}

TEST_F(Penalties, SoDoesAHostInALongHashedFile) {
  std::string lines = server->known_hosts_name() + " " + server->public_key("rsa") + "\n";
  for (int host = 0; host < 300; ++host)
    lines += fmt::format("other{} {}\n", host, server->public_key());
  workspace.run({"ssh-keygen", "-H", "-f", workspace.write(".ssh/known_hosts", lines)});
  for (size_t number = 0; number < kBurst; ++number) ASSERT_EQ(outcome_of(check({})), "ok");
  EXPECT_EQ(server->count_in_log("Connection from"), kBurst + 1);
}

TEST_F(Penalties, AreNamedOnceAWrongPinHasEarnedThem) {
  std::string message;
  EXPECT_TRUE(eventually([&] {
    const Ended ended = check({"--fingerprint", workspace.fingerprint_of("id")});
    message = message_of(ended);
    return outcome_of(ended) == "unreachable/disconnected";
  }));
  EXPECT_THAT(message, HasSubstr("PerSourcePenalties"));
}

TEST(HostKeyTypes, TheFirstVersionOfTheFileIsReadAndAWrongLineCostsOnlyConnections) {
  const Workspace workspace;
  const SshServer server(workspace, {.host_key_types = {"ed25519", "ecdsa"}});
  const std::string file = ".local/state/gpusonde/host_key_types";
  std::string sample =
      read_file(SOURCE_DIR "/fixtures/host-key-types/version-1", "the sample", 999);
  workspace.write(file, sample.replace(sample.find("gpu1"), 4, server.known_hosts_name()));
  const Words command = server.command() + Words{"-i", workspace.path("id")};

  workspace.write(".ssh/known_hosts", "* " + server.public_key() + "\n");
  EXPECT_EQ(outcome_of(workspace.run(command)), "ok");
  EXPECT_EQ(server.count_in_log("Connection from"), 2);  // The sample says ECDSA.
  EXPECT_EQ(outcome_of(workspace.run(command)), "ok");
  EXPECT_EQ(server.count_in_log("Connection from"), 3);
}

}  // namespace
}  // namespace gpusonde::test
