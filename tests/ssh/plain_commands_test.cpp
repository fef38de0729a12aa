// Without the runner: allow-lists, restricted shells, and programs that misbehave.
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "engine/probe/engine.hpp"
#include "remote/plain_command.hpp"
#include "support/property.hpp"
#include "support/relay.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

// The workspace's own grep knows nothing of plain commands.
void use_real_grep(const Workspace& workspace) {
  std::filesystem::remove(workspace.path("bin/grep"));
}

// `patterns` and `otherwise` are shell code.
void install_wrapper(const Workspace& workspace, const std::string& patterns,
                     const std::string& otherwise) {
  const std::string wrapper = workspace.write(
      "wrapper",
      fmt::format("#!/bin/sh\nPATH={}:/usr/bin:/bin\n"
                  "echo \"$SSH_ORIGINAL_COMMAND\" >>~/asked\n"
                  "case $SSH_ORIGINAL_COMMAND in {}) exec $SSH_ORIGINAL_COMMAND;; esac\n{}\n",
                  workspace.path("bin"), patterns, otherwise));
  workspace.write(".ssh/authorized_keys",
                  "restrict,command=\"" + wrapper + "\" " + workspace.read("id.pub"));
}

const std::string kPlainQuery =
    "nvidia-smi --query-gpu=" + kNewFields + " --format=csv,noheader,nounits";
const std::string kTwoCommands = "'nvidia-smi --help-query-gpu' | '" + kPlainQuery + "'";

TEST(PlainCommands, PassAnAllowListOfTheTwoOnBothServers) {
  for (const bool is_dropbear : {false, true}) {
    const Workspace workspace;
    const SshServer server(workspace, {.is_dropbear = is_dropbear});
    install_wrapper(workspace, kTwoCommands, "echo 'Not allowed' >&2; exit 126");
    EXPECT_THAT(message_of(server.check()), HasSubstr("--plain-commands"));
    workspace.write("asked", "");
    workspace.set_rows(row(0) + row(1, 85));
    for (const int code : {0, 0, 1}) EXPECT_EQ(server.check(kPlainCommands).code, code);
    EXPECT_EQ(lines_of(workspace.read("asked")),
              (std::vector<std::string_view>{"nvidia-smi --help-query-gpu", kPlainQuery,
                                             kPlainQuery, kPlainQuery}));

    workspace.set_rows(row(0));
    EXPECT_EQ(server.check(kPlainCommands).json()["alerts"][0]["watch"], "vanished");
  }
}

TEST(PlainCommands, WhatAWrapperRefusesIsNotCheckedHoweverItEnds) {
  const Workspace workspace;
  const SshServer server(workspace);
  for (const char* otherwise :
       {"exit 126", "exit 1", "echo \"No: $SSH_ORIGINAL_COMMAND\"", "exit 0"}) {
    install_wrapper(workspace, kTwoCommands + " | dmesg", otherwise);
    const nlohmann::json result =
        server.check(kPlainCommands + Words{"--collector", "default", "--runs", "1"}).json();
    EXPECT_EQ(result["alerts"].size(), 0) << otherwise;
    EXPECT_EQ(result["collectors"]["gpus"]["outcome"], "ok") << otherwise;
    // The kernel log is allowed, but the boot cannot be read.
    for (const char* collector : {"xid", "rdma"})
      EXPECT_EQ(result["collectors"][collector]["reason"], "no-permission") << otherwise;
  }
}

TEST(PlainCommands, AreAllListedAndWorkInRestrictedBash) {
  const Workspace workspace;
  const SshServer server(workspace, {.shell = "/bin/rbash"});
  use_real_grep(workspace);
  EXPECT_EQ(outcome_of(server.check()), "misconfigured/request-refused");
  const Ended ended = server.check(kPlainCommands + Words{"--collector", "system", "-v"});
  EXPECT_GT(ended.json()["collectors"]["system"]["instances"]["host"]["uptime"], 0);
  const std::string listed = workspace.gpusonde({"commands", "--plain-commands"}).out;
  EXPECT_THAT(listed,
              HasSubstr("\nnvidia-smi --query-gpu={fields} --format=csv,noheader,nounits\n"));
  size_t readings = 0;
  for (const std::string_view line : lines_of(ended.err)) {
    const size_t at = line.find("grep ");
    if (at == std::string_view::npos) continue;
    EXPECT_THAT(listed, HasSubstr(std::string(line.substr(at)) + "\n"));
    ++readings;
  }
  EXPECT_EQ(readings, 3);
}

TEST(PlainCommands, AShellThatGivesUpOnAPatternIsNoProofOfAbsenceAndHidesNoCard) {
  if (std::filesystem::exists("/sys/class/infiniband")) GTEST_SKIP() << "This machine has ports.";
  const Workspace workspace;
  const SshServer server(workspace, {.shell = unpacked("zsh")});
  use_real_grep(workspace);
  nlohmann::json result = server.check(kPlainCommands + Words{"--collector", "rdma"}).json();
  EXPECT_EQ(result["collectors"]["rdma"]["outcome"], "failed");

  install_wrapper(workspace, "nvidia-smi* | *boot_id*", "echo 'no matches found' >&2; exit 1");
  result = server.check(kPlainCommands + Words{"--collector", "health"}).json();
  EXPECT_EQ(result["collectors"]["health"]["instances"].size(), 2);
  EXPECT_THAT(result["collectors"]["health"]["problems"].dump(),
              HasSubstr("PCI bus could not be read"));
}

TEST(PlainCommands, ABootIdThatCannotBeReadOnceIsNoReboot) {
  const Workspace workspace;
  const SshServer server(workspace);
  use_real_grep(workspace);
  const Words flags = kPlainCommands + Words{"--collector", "xid"};
  workspace.write("bin/dmesg", "#!/bin/sh\necho '[ 5.0] NVRM: Xid (PCI:0000:04:00): 79, lost'\n");
  ASSERT_EQ(server.check(flags).code, 2);
  workspace.write("bin/dmesg", "#!/bin/sh\n");
  workspace.write("bin/grep", "#!/bin/sh\nexit 1\n");
  EXPECT_EQ(server.check(flags).json()["alerts"][0]["stale"], true);
  use_real_grep(workspace);
  EXPECT_EQ(server.check(flags).code, 2);
}

TEST(PlainCommands, AnXidIsFoundInALogThatIsLongerThanAReplyMayBe) {
  const Workspace workspace;
  const SshServer server(workspace);
  use_real_grep(workspace);
  workspace.write(
      "bin/dmesg",
      "#!/bin/sh\necho '[ 5.0] NVRM: Xid (PCI:0000:04:00): 79, GPU has fallen off the bus.'\n"
      "yes \"[ 6.0] audit: $(printf %02000d 0)\" | head -n 5000\n");
  EXPECT_EQ(server.check(kPlainCommands + Words{"--collector", "xid"}).json()["alerts"][0]["watch"],
            "xid");
}

TEST(PlainCommands, FloodsCrashesAndTheSearchPathAreNamed) {
  const Workspace workspace;
  const SshServer server(workspace);
  EXPECT_THAT(outcome_of(server.check({"--plain-commands"})), HasSubstr("does not work with"));
  workspace.on_query("exec cat /dev/zero");
  EXPECT_EQ(outcome_of(server.check(kPlainCommands)), "failed/too-much-output");
  workspace.on_query("kill -SEGV $$");
  EXPECT_THAT(message_of(server.check(kPlainCommands)), testing::ContainsRegex("139|signal"));
}

// A probe on a kept connection, through a relay that can break it.
class KeptPlainCommands : public testing::Test {
 protected:
  KeptPlainCommands() {
    SettingsTree tree = settings_from_json(server.settings_json());
    for (const std::string& setting :
         Words{"protocol:ssh:plain-commands=true", "timeout=4", "protocol:ssh:port=" + relay.port(),
               "state-dir=" + workspace.path("state")})
      tree.assign(setting, "the test");
    probe = engine.open(tree);
  }
  Result run() { return probe->run_and_wait(state, deadline_in(probe->settings().timeout)); }
  std::string reason() {
    const Result result = run();
    return result.failure() == nullptr ? "ok" : result.failure()->reason_name();
  }
  size_t starts() const { return lines_of(workspace.read("bin/calls")).size(); }

  Workspace workspace;
  SshServer server{workspace};
  Relay relay{server.port()};
  Engine engine{SettingsTree()};
  std::unique_ptr<Probe> probe;
  ProbeState state;
};

TEST_F(KeptPlainCommands, AHangIsAFaultAndNoSecondProgramIsStartedWhileItLasts) {
  install_wrapper(workspace, kTwoCommands, "exit 126");  // sshd passes no signal on to this.
  ASSERT_EQ(reason(), "ok");
  workspace.on_query("while [ ! -e $here/go ] && [ -d $here ]; do sleep 0.1; done");
  EXPECT_EQ(reason(), "hung");
  const size_t before = starts();
  const Result second = run();
  ASSERT_EQ(second.alerts.size(), 1);
  EXPECT_THAT(second.alerts[0].message, HasSubstr("still stuck"));
  EXPECT_EQ(starts(), before);
  workspace.write("bin/go", "");
  EXPECT_TRUE(eventually([&] { return reason() == "ok"; }));
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 1);
}

TEST_F(KeptPlainCommands, AHangEndsWithAPowerCycle) {
  install_wrapper(workspace, kTwoCommands, "exit 126");
  workspace.on_query("while [ -d $here ]; do sleep 0.1; done");
  ASSERT_EQ(reason(), "hung");
  workspace.on_query(":");
  relay.set(Relay::Mode::kForgetting);
  EXPECT_EQ(reason(), "ok");
}

TEST_F(KeptPlainCommands, ANetworkThatIsCutDuringAQueryIsNoHang) {
  workspace.on_query("echo 1 >$here/begun; while [ -d $here ]; do sleep 0.1; done");
  const std::jthread cutter([&] {
    eventually([&] { return workspace.has("bin/begun"); });
    relay.set(Relay::Mode::kFrozen);
  });
  EXPECT_EQ(reason(), "timeout");
}

TEST_F(KeptPlainCommands, ADeadConnectionIsReplacedWithinTheRunAndASilentHostIsNoFault) {
  ASSERT_EQ(reason(), "ok");
  relay.set(Relay::Mode::kForgetting);
  EXPECT_EQ(reason(), "ok");
  EXPECT_EQ(server.count_in_log("Accepted publickey"), 2);
  relay.set(Relay::Mode::kFrozen);
  for (int number = 0; number < 2; ++number) {
    const Result result = run();
    EXPECT_TRUE(result.is_unreachable());
    EXPECT_THAT(result.alerts, testing::IsEmpty());
  }
}

TEST(Property, OutputInAnyPiecesIsFilteredAsANaiveGrepAndTailWould) {
  const Template pattern{
      .id = "a.b", .words = {"dmesg"}, .filter = {"^a", "b.c"}, .search = {}, .last_lines = 3};
  EXPECT_TRUE(holds([&] {
    std::string text(below(200), ' ');
    for (char& c : text) c = std::string_view("abc\n\xff").at(below(5));
    PlainCommand command({&pattern, ""});
    for (size_t at = 0, length = 0; at < text.size(); at += length) {
      length = 1 + below(20);
      RC_ASSERT(command.add_output(text.substr(at, length), false));
    }
    Words kept;
    for (const std::string& line : split(text, "\n")) {
      if (matches_wildcard("a*", line) || matches_wildcard("*b?c*", line))
        kept.push_back(line + "\n");
    }
    if (kept.size() > 3) kept.erase(kept.begin(), kept.end() - 3);
    RC_ASSERT(command.reply(0).out == joined(kept, ""));
  }));
}

}  // namespace
}  // namespace gpusonde::test
