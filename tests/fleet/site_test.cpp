// SSH as sites have it: jump hosts, proxy commands, certificates, agents and questions.
#include <csignal>

#include "support/relay.hpp"
#include "support/ssh_server.hpp"
#include "support/terminal.hpp"

namespace gpusonde::test {
namespace {

class Site : public testing::Test {
 protected:
  Site() { workspace.set_rows(unused_row(0) + unused_row(1)); }

  // Adds the names to ~/.ssh/config, and their key to ~/.ssh/known_hosts under an alias.
  void add(const std::string& names, const SshServer& served_by, const std::string& lines = "",
           bool is_known = true) {
    const std::string alias = "key" + served_by.port();
    config += fmt::format("Host {}\n{}\nHostName 127.0.0.1\nPort {}\nHostKeyAlias {}\n", names,
                          lines, served_by.port(), alias);
    workspace.write(".ssh/config", config + "Host *\nUser monitor\nIdentityFile ~/" + key + "\n");
    if (is_known)
      workspace.write(".ssh/known_hosts", workspace.read(".ssh/known_hosts") + alias + " " +
                                              served_by.public_key() + "\n");
  }

  Ended check(const std::string& host, const Words& more = {}) const {
    return workspace.gpusonde(Words{"check", "--format", "json", "-H", host} + more);
  }

  void use_encrypted_key() {
    key = "locked";
    workspace.make_key(key, {"-t", "ed25519"}, "open sesame");
    workspace.write(".ssh/authorized_keys", workspace.read("locked.pub"));
  }

  Workspace workspace;
  SshServer server{workspace};
  std::string config;
  std::string key = "id";
};

TEST_F(Site, TwelveHostsBehindAJumpHostWithDefaultMaxStartupsShareOneLogin) {
  const SshServer bastion(workspace, {.name = "bastion"});
  add("bastion", bastion);
  add("ws*", server, "ProxyJump bastion");
  const Ended ended = workspace.gpusonde({"status", "ws[01-12]"});
  EXPECT_THAT(ended.out, HasSubstr("12 hosts, 24 GPUs: 24 free"));
  EXPECT_EQ(ended.code, 0);
  EXPECT_EQ(bastion.count_in_log("Connection from"), 1);
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 12);
}

TEST_F(Site, AChainOfJumpsWithDropbearInIt) {
  const SshServer outer(workspace, {.name = "outer"});
  const SshServer inner(workspace, {.is_dropbear = true, .name = "inner"});
  add("outer", outer);
  add("inner", inner);
  add("ws01", server);
  workspace.on_query("head -c 3000000 /dev/zero | tr '\\0' x >&2");
  const Ended ended = check("ws01", {"-J", "outer,inner"});
  EXPECT_EQ(outcome_of(ended), "ok");
  EXPECT_EQ(ended.json()["via"], "inner");
  EXPECT_EQ(outer.count_in_log("ctype direct-tcpip"), 1);
}

TEST_F(Site, TheJumpHostsKeyIsCheckedTooAndItsFailureIsOneEntry) {
  const SshServer bastion(workspace, {.name = "bastion"});
  add("bastion-b", bastion, "", false);
  add("gpu*", server, "ProxyJump bastion-b");
  const Ended ended = workspace.gpusonde({"status", "gpu[1201-1240]"});
  EXPECT_THAT(ended.out,
              StartsWith("UNKNOWN gpu[1201-1240] unreachable behind bastion-b (jump-failed)"));
  EXPECT_THAT(ended.out, HasSubstr(bastion.fingerprint()));
  EXPECT_EQ(ended.code, 3);
  EXPECT_EQ(bastion.count_in_log("Connection from"), 1);
  EXPECT_EQ(bastion.count_in_log("userauth-request"), 0);
}

TEST_F(Site, FailuresAtOrBeyondTheJumpHostAreToldApart) {
  const SshServer bastion(workspace, {.name = "bastion"});
  const SshServer strict(workspace, {.config = "AllowTcpForwarding no", .name = "strict"});
  Relay relay(bastion.port());
  add("bastion", bastion);
  add("strict", strict);
  add("ws01", server);
  EXPECT_EQ(outcome_of(check("ws01", {"-J", "bastion", "-p", free_port()})),
            "unreachable/connection-refused");
  EXPECT_THAT(message_of(check("ws01", {"-J", "strict"})), HasSubstr("must allow TCP forwarding"));

  workspace.on_query("touch $here/running; sleep 2");
  Process cut(
      {kProgram, "check", "--format", "json", "-H", "ws01", "-J", "bastion:" + relay.port()},
      workspace.environment);
  ASSERT_TRUE(eventually([&] { return workspace.has("bin/running"); }));
  relay.set(Relay::Mode::kCutting);
  EXPECT_EQ(outcome_of(cut.wait()), "unreachable/jump-failed");
  relay.set(Relay::Mode::kFrozen);
  EXPECT_EQ(outcome_of(check("ws01", {"-J", "bastion:" + relay.port(), "-t", "1"})),
            "unreachable/jump-failed");
}

TEST_F(Site, AStalledJumpHostIsLoggedInToAgain) {
  const SshServer bastion(workspace, {.name = "bastion"});
  Relay relay(bastion.port());
  add("bastion", bastion, "Port " + relay.port());
  add("ws01", server, "ProxyJump %r@bastion");
  Terminal terminal({kProgram, "top", "ws01", "--interval", "0.2", "-t", "4"},
                    workspace.environment);
  ASSERT_TRUE(terminal.shows("2 free"));
  relay.set(Relay::Mode::kForgetting);
  ASSERT_TRUE(terminal.shows("unreachable"));
  EXPECT_TRUE(terminal.shows("2 free"));
  EXPECT_EQ(bastion.count_in_log("Accepted publickey"), 2);
}

TEST_F(Site, TheConfigurationOfAnInventorysAddressApplies) {
  add("inner-name", server);
  const std::string inventory =
      R"({"_meta": {"hostvars": {"127.0.0.2": {"ansible_host": "inner-name"}}}, "g": {"hosts": ["127.0.0.2"]}})";
  EXPECT_THAT(workspace.run({kProgram, "free"}, inventory).out, StartsWith("127.0.0.2  CUDA"));
}

TEST_F(Site, APasswordBeforeTheKeyOrInPlaceOfIt) {
  const SshServer picky(
      workspace, {.config = "PasswordAuthentication yes\nAuthenticationMethods password,publickey",
                  .name = "picky"});
  add("ws01", picky);
  add("ws02", server, "PubkeyAuthentication no");
  EXPECT_THAT(message_of(check("ws02")), HasSubstr("no key or password"));
  EXPECT_EQ(outcome_of(check("ws01", {"-i", workspace.path("id"), "--password-file",
                                      workspace.write("p", kPassword)})),
            "ok");
}

TEST_F(Site, TopStepsAsideForAQuestion) {
  use_encrypted_key();
  add("ws01", server);
  Terminal terminal({kProgram, "top", "ws01"}, workspace.environment);
  ASSERT_TRUE(terminal.shows("Passphrase for"));
  terminal.type("open sesame\n");
  ASSERT_TRUE(terminal.shows("2 free"));
  terminal.type("q");
  EXPECT_EQ(terminal.wait(), 0);
  EXPECT_TRUE(terminal.is_as_it_was());
}

TEST_F(Site, AProxyCommandWorksAndItsComplaintStaysOffStderr) {
  add("ws01", server, "ProxyCommand " + unpacked("busybox") + " nc %h %p");
  add("ws02", server, "ProxyCommand sh -c 'echo no route to %n >&2'");
  EXPECT_EQ(outcome_of(check("ws01")), "ok");
  const Ended broken = check("ws02");
  EXPECT_EQ(outcome_of(broken), "unreachable/jump-failed");
  EXPECT_THAT(message_of(broken), HasSubstr("no route to ws02"));
}

TEST_F(Site, UserCertificatesBesideTheKeyOrNamed) {
  const std::string authority = workspace.make_key("ca");
  const SshServer signing(
      workspace, {.config = "AuthorizedKeysFile none\nTrustedUserCAKeys " + authority + ".pub",
                  .name = "signing"});
  add("ws01", signing);
  add("ws02", signing, "CertificateFile ~/elsewhere");
  EXPECT_EQ(outcome_of(check("ws01")), "misconfigured/login-refused");
  workspace.run(
      {"ssh-keygen", "-s", authority, "-I", "test", "-n", "monitor", workspace.path("id.pub")});
  EXPECT_EQ(outcome_of(check("ws01")), "ok");
  workspace.run({"mv", workspace.path("id-cert.pub"), workspace.path("elsewhere")});
  EXPECT_EQ(outcome_of(check("ws02")), "ok");
}

TEST_F(Site, TheConfiguredKeyIsPickedFromAnAgentThatHasMany) {
  const SshServer strict(workspace, {.config = "MaxAuthTries 2", .name = "strict"});
  workspace.environment["SSH_AUTH_SOCK"] = workspace.path("agent");
  const Process agent({"ssh-agent", "-D", "-a", workspace.path("agent")}, workspace.environment);
  const Words keys{workspace.make_key("a"), workspace.make_key("b"), workspace.make_key("c"),
                   workspace.path("id")};
  ASSERT_TRUE(eventually([&] { return workspace.run(Words{"ssh-add"} + keys).code == 0; }));
  key = "id.pub";
  add("ws01", strict);
  EXPECT_EQ(outcome_of(check("ws01")), "ok");
  key = "a.pub";
  add("ws02", server, "IdentitiesOnly yes");
  add("ws03", server);
  EXPECT_EQ(outcome_of(check("ws02")), "misconfigured/login-refused");
  EXPECT_EQ(outcome_of(check("ws03")), "ok");
}

TEST_F(Site, ADirectiveThatMayBeTheCauseIsNamedAndABadOneFailsOnlyItsHost) {
  key = "absent";
  add("ws01", server, "PKCS11Provider /usr/lib/token.so");
  EXPECT_THAT(message_of(check("ws01")), HasSubstr("does not follow PKCS11Provider"));
  key = "id";
  add("ws02", server, "Port none");
  const Ended ended = workspace.gpusonde({"status", "ws01", "ws02"});
  EXPECT_THAT(ended.out, HasSubstr("ws02 misconfigured (bad-settings)"));
  EXPECT_THAT(ended.out, HasSubstr("2 free"));
}

TEST_F(Site, APassphraseIsAskedOnceAndOnlyOnATerminalAndStopsTheClock) {
  use_encrypted_key();
  add("ws*", server);
  EXPECT_THAT(message_of(check("ws01")), HasSubstr("is encrypted"));

  Terminal terminal({kProgram, "status", "ws[01-04]", "-t", "4"}, workspace.environment);
  ASSERT_TRUE(terminal.shows("Passphrase for"));
  sleep(5);
  terminal.type("open sesame\n");
  EXPECT_EQ(terminal.wait(), 0) << terminal.printed();
  EXPECT_THAT(terminal.printed(), Not(HasSubstr("open sesame")));
  EXPECT_TRUE(terminal.is_as_it_was());
}

TEST_F(Site, CtrlCAtAQuestionLeavesTheEchoOn) {
  use_encrypted_key();
  add("ws01", server);
  Terminal terminal({kProgram, "check", "-H", "ws01"}, workspace.environment);
  ASSERT_TRUE(terminal.shows("Passphrase for"));
  terminal.type("\x03");
  EXPECT_EQ(terminal.wait(), 128 + SIGINT);
  EXPECT_TRUE(terminal.is_as_it_was());
}

TEST_F(Site, ASecondFactorIsAskedOnceAndAWrongOneIsSentOnce) {
  const SshServer guarded(
      workspace,
      {.config =
           "KbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive",
       .uses_pam = true,
       .name = "guarded",
       .stands_for_many = true});
  add("ws*", guarded);
  EXPECT_EQ(outcome_of(check("ws01")), "misconfigured/login-refused");
  for (const auto& [answer, code] : {std::pair(std::string("wrong"), 3), std::pair(kPassword, 0)}) {
    Terminal terminal({kProgram, "status", "ws[01-04]"}, workspace.environment);
    ASSERT_TRUE(terminal.shows("Password")) << terminal.printed();
    terminal.type(answer + "\n");
    EXPECT_EQ(terminal.wait(), code) << terminal.printed();
    EXPECT_EQ(guarded.count_in_log("Failed keyboard-interactive"), 1);
  }
}

TEST_F(Site, AnUnknownHostKeyOnATerminalOffersToTrustIt) {
  add("ws01", server, "", false);
  for (const auto& [answer, code] : {std::pair("no\n", 3), std::pair("yes\n", 0)}) {
    Terminal terminal({kProgram, "status", "ws01"}, workspace.environment);
    ASSERT_TRUE(terminal.shows(server.fingerprint()));
    ASSERT_TRUE(terminal.shows("Trust it?"));
    terminal.type(answer);
    EXPECT_EQ(terminal.wait(), code);
  }
  EXPECT_EQ(outcome_of(check("ws01")), "ok");
  EXPECT_FALSE(workspace.has(".ssh/known_hosts"));
}

TEST_F(Site, DoctorTellsEachStepAndEndsWithTheFix) {
  add("ws01", server);
  const Ended well = workspace.gpusonde({"doctor", "ws01"});
  for (const char* step : {"lead to monitor@127.0.0.1", "connected to", "host key is trusted",
                           "logged in", "found 2 GPUs"}) {
    EXPECT_THAT(well.out, HasSubstr(step));
  }
  EXPECT_THAT(well.out, testing::EndsWith("Nothing to fix.\n"));
  const Ended refused = workspace.gpusonde({"doctor", "stranger@ws01"});
  EXPECT_THAT(refused.out, Not(HasSubstr("logged in")));
  EXPECT_THAT(refused.out.substr(refused.out.rfind("\n\n")),
              StartsWith("\n\nFix:    Check the user (-l)"));
  EXPECT_EQ(refused.code, 3);
}

TEST_F(Site, WhoNamesTheOwnerOfARealProcess) {
  add("ws01", server);
  workspace.write("bin/apps", fmt::format("{}, {}, 2048, /usr/bin/trainer --token=secret\n",
                                          uuid(0), getpid()));
  const nlohmann::json users = workspace.gpusonde({"who", "ws01", "--format", "json"}).json();
  EXPECT_EQ(users[0]["user"].get<std::string>() + "\n", workspace.run({"id", "-un"}).out);
  EXPECT_EQ(users[0]["programs"], nlohmann::json::array({"trainer"}));
  EXPECT_LT(users[0]["oldest_seconds"], 200);

  const Words command_lines{"--collector", "processes", "--set",
                            "collector:processes:command-lines=true"};
  EXPECT_THAT(check("ws01", command_lines).out, HasSubstr("gpusonde_tests"));
  const Words lock{"authorized-key", workspace.path("id.pub")};
  workspace.write(".ssh/authorized_keys", workspace.gpusonde(lock).out);
  EXPECT_THAT(check("ws01", command_lines).out,
              testing::AllOf(Not(HasSubstr("gpusonde_tests")), HasSubstr("trainer")));
  workspace.write(".ssh/authorized_keys", workspace.gpusonde(lock + Words{"--sensitive"}).out);
  EXPECT_THAT(check("ws01", command_lines).out, HasSubstr("gpusonde_tests"));
}

TEST_F(Site, ViewsShowABreachAtOnceAndKeepTheirOwnState) {
  add("ws01", server);
  workspace.set_rows(row(0, 85) + row(1));
  EXPECT_EQ(workspace.gpusonde({"status", "ws01"}).code, 1);
  workspace.set_rows(row(0));
  EXPECT_THAT(workspace.gpusonde(Words{"status", "ws01"} + kOnlyGpus).out,
              HasSubstr("CRITICAL ws01 vanished"));
  EXPECT_EQ(check("ws01").code, 0);
  EXPECT_EQ(workspace.gpusonde({"forget", "-H", "ws01"}).code, 0);
  EXPECT_EQ(workspace.gpusonde({"status", "ws01"}).code, 0);
}

TEST_F(Site, TopKeepsOneLoginForEachHost) {
  add("ws*", server);
  Terminal terminal({kProgram, "top", "ws[1-2]", "--interval", "0.1"}, workspace.environment);
  ASSERT_TRUE(terminal.shows("4 free"));
  workspace.set_rows(row(0, 95) + row(1));
  ASSERT_TRUE(terminal.shows("2 sick"));
  terminal.type("q");
  EXPECT_EQ(terminal.wait(), 0);
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 2);
}

}  // namespace
}  // namespace gpusonde::test
