#include <csignal>

#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

class Login : public testing::Test {
 protected:
  Ended check(const SshServer& server, const Words& more = {}) const {
    return workspace.run(server.command() + Words{"--fingerprint", server.fingerprint()} + more);
  }

  void authorize(const std::string& key) const {
    workspace.write(".ssh/authorized_keys", workspace.read(key + ".pub"));
  }

  void start_agent(const Words& keys) {
    workspace.environment["SSH_AUTH_SOCK"] = workspace.path("agent");
    agent.emplace(Words{"ssh-agent", "-D", "-a", workspace.path("agent")}, workspace.environment);
    ASSERT_TRUE(eventually([&] { return workspace.run(Words{"ssh-add"} + keys).code == 0; }));
  }

  Workspace workspace;
  std::optional<Process> agent;
};

TEST_F(Login, WithEachKindOfKey) {
  const SshServer sshd(workspace);
  const SshServer dropbear(workspace, {.is_dropbear = true, .name = "dropbear"});
  const std::map<std::string, Words> kinds{{"ed25519", {"-t", "ed25519"}},
                                           {"ecdsa", {"-t", "ecdsa", "-b", "384"}},
                                           {"rsa", {"-t", "rsa", "-b", "2048"}},
                                           {"pem", {"-t", "rsa", "-b", "2048", "-m", "PEM"}}};
  for (const auto& [name, options] : kinds) {
    const std::string key = workspace.make_key(name, options);
    authorize(name);
    EXPECT_EQ(outcome_of(check(sshd, {"-i", key})), "ok") << name;
    EXPECT_EQ(outcome_of(check(dropbear, {"-i", key})), "ok") << name;
  }
}

TEST_F(Login, WithAnEncryptedKey) {
  const SshServer server(workspace);
  for (const char* format : {"RFC4716", "PEM"}) {
    const std::string key =
        workspace.make_key(format, {"-t", "ecdsa", "-m", format}, "open sesame");
    authorize(format);
    const auto with = [&](const std::string& passphrase) {
      return outcome_of(
          check(server, {"-i", key, "--passphrase-file", workspace.write("secret", passphrase)}));
    };
    EXPECT_EQ(with("open sesame\r\n"), "ok");
    EXPECT_THAT(with("wrong"), HasSubstr("The passphrase does not open"));
    EXPECT_THAT(outcome_of(check(server, {"-i", key})), HasSubstr("is encrypted"));
  }
}

TEST_F(Login, WithTheUsersDefaultKey) {
  const SshServer server(workspace);
  workspace.write(".ssh/id_ed25519", workspace.read("id"));
  EXPECT_EQ(outcome_of(check(server)), "ok");
}

TEST_F(Login, AFileThatIsNoPrivateKeyIsNamed) {
  const SshServer server(workspace);
  EXPECT_THAT(outcome_of(check(server, {"-i", workspace.path("id.pub")})),
              HasSubstr("is a public key"));
  EXPECT_THAT(outcome_of(check(server, {"-i", workspace.write("junk", "junk")})),
              HasSubstr("ssh-keygen"));
  EXPECT_THAT(outcome_of(check(server, {"-i", workspace.path("typo")})), HasSubstr("No such file"));
}

TEST_F(Login, WithTheAgent) {
  const SshServer server(workspace);
  start_agent({workspace.make_key("other"), workspace.path("id")});
  EXPECT_EQ(outcome_of(check(server)), "ok");
  EXPECT_EQ(outcome_of(check(server, {"--set", "protocol:ssh:agent=none"})),
            "misconfigured/login-refused");
}

TEST_F(Login, AKeyThatTheAgentDeclinesIsPassedOver) {
  const SshServer server(workspace);
  workspace.environment["SSH_ASKPASS"] = "/bin/false";
  // libssh 0.10 loses its first list of the agent's keys when it reads a second.
  workspace.environment["LSAN_OPTIONS"] =
      "print_suppressions=0:suppressions=" + workspace.write("leaks", "leak:ssh_buffer_new\n");
  start_agent({"-c", workspace.path("id")});
  const Ended declined = check(server);
  EXPECT_EQ(outcome_of(declined), "misconfigured/login-refused");
  EXPECT_THAT(message_of(declined), HasSubstr("declined to sign"));
  workspace.run({"ssh-add", workspace.make_key("second")});
  workspace.write(".ssh/authorized_keys", workspace.read("id.pub") + workspace.read("second.pub"));
  EXPECT_EQ(outcome_of(check(server)), "ok");
}

TEST_F(Login, AnIdentityFileOfWhichOnlyTheAgentHasThePrivateHalf) {
  const SshServer server(workspace);
  start_agent({workspace.path("id")});
  workspace.write("away.pub", workspace.read("id.pub"));
  workspace.write(".ssh/config", "IdentityFile ~/away\nIdentitiesOnly yes\n");
  EXPECT_EQ(outcome_of(check(server)), "ok");
}

TEST_F(Login, AStoppedAgentDoesNotOutlastTheDeadline) {
  const SshServer server(workspace);
  start_agent({workspace.path("id")});
  agent->signal(SIGSTOP);
  const Ended ended = check(server, {"-t", "3"});
  EXPECT_EQ(outcome_of(ended), "unreachable/timeout");
  EXPECT_THAT(message_of(ended), HasSubstr("SSH agent"));
}

TEST_F(Login, AServerThatHangsUpOnTooManyKeysEndsTheWait) {
  const SshServer server(workspace, {.config = "MaxAuthTries 2"});
  const Words keys{workspace.make_key("a"), workspace.make_key("b"), workspace.make_key("c")};
  const Ended with_files = check(server, {"-i", keys[0], "-i", keys[1], "-i", keys[2]});
  EXPECT_EQ(outcome_of(with_files), "misconfigured/login-refused");
  start_agent(keys);
  EXPECT_EQ(outcome_of(check(server)), "misconfigured/login-refused");
}

TEST_F(Login, ARefusedKeyIsTriedOnce) {
  const SshServer server(workspace);
  const Ended ended = check(server, {"-i", workspace.make_key("other")});
  EXPECT_EQ(outcome_of(ended), "misconfigured/login-refused");
  EXPECT_THAT(message_of(ended), HasSubstr("authorized_keys"));
  EXPECT_EQ(server.count_in_log("Connection from"), 1);
  EXPECT_EQ(server.count_in_log("Failed publickey"), 1);
}

TEST_F(Login, WithAPassword) {
  const SshServer server(workspace, {.config = "PasswordAuthentication yes"});
  EXPECT_EQ(
      outcome_of(check(server, {"--password-file", workspace.write("secret", kPassword + "\n")})),
      "ok");
  workspace.environment["GPUSONDE_SSH_PASSWORD"] = kPassword;
  const Ended told = check(server, {"-v"});
  EXPECT_EQ(told.code, 0);
  EXPECT_THAT(told.err, HasSubstr("logged in as monitor"));
  EXPECT_THAT(told.out + told.err, Not(HasSubstr(kPassword)));
}

TEST_F(Login, WithKeyboardInteractive) {
  const SshServer server(workspace,
                         {.config = "KbdInteractiveAuthentication yes", .uses_pam = true});
  workspace.environment["GPUSONDE_SSH_PASSWORD"] = kPassword;
  EXPECT_EQ(outcome_of(check(server)), "ok") << server.log();
  EXPECT_EQ(server.count_in_log("Accepted keyboard-interactive"), 1);
}

TEST_F(Login, AWrongPasswordIsTriedOnceThoughTwoMethodsTakeIt) {
  const SshServer server(
      workspace,
      {.config = "KbdInteractiveAuthentication yes\nPasswordAuthentication yes", .uses_pam = true});
  workspace.environment["GPUSONDE_SSH_PASSWORD"] = "wrong";
  EXPECT_EQ(outcome_of(check(server)), "misconfigured/login-refused");
  EXPECT_EQ(server.count_in_log("Failed password") + server.count_in_log("method keyboard"), 1);
}

TEST_F(Login, WithAKeyAndThenAPassword) {
  const SshServer server(
      workspace,
      {.config = "PasswordAuthentication yes\nAuthenticationMethods publickey,password"});
  workspace.environment["GPUSONDE_SSH_PASSWORD"] = kPassword;
  EXPECT_EQ(outcome_of(server.check()), "ok");
}

}  // namespace
}  // namespace gpusonde::test
