// What runs on the target: login shells, the forced command, and programs that misbehave.
#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "support/ssh_server.hpp"

namespace gpusonde::test {
namespace {

void lock_key(const Workspace& workspace) {
  const Ended line =
      workspace.gpusonde({"authorized-key", workspace.path("id.pub"), "--collector", "gpus",
                          "--set", "protocol:search-path=" + workspace.path("bin")});
  ASSERT_LT(line.out.size(), 3000);
  workspace.write(".ssh/authorized_keys", line.out);
}

class BothServers : public testing::TestWithParam<bool> {
 protected:
  Ended ssh(const Words& arguments, const std::string& input = "") const {
    const std::string known =
        workspace.write("known", server.known_hosts_name() + " " + server.public_key());
    return workspace.run(
        Words{"ssh", "-F", "/dev/null", "-oBatchMode=yes", "-oUserKnownHostsFile=" + known, "-i",
              workspace.path("id"), "-p", server.port(), "monitor@127.0.0.1"} +
            arguments,
        input);
  }

  Workspace workspace;
  SshServer server{workspace, {.is_dropbear = GetParam()}};
};

// dropbear takes a command of 9,000 bytes at most.
TEST_P(BothServers, TakeTheRunnerWithEveryCollector) {
  const Ended ended = server.check(
      {"--collector", "default,processes,amdgpu-processes,ram,disks,inventory,system,lustre"});
  EXPECT_EQ(outcome_of(ended), "ok") << server.log();
}

TEST_P(BothServers, AHealthyHostGetsExactlyTheTwoCommands) {
  const Ended ended = server.check();
  EXPECT_EQ(ended.code, 0) << ended.out << server.log();
  EXPECT_EQ(ended.json()["collectors"]["gpus"]["instances"][uuid(1)]["temperature"], 54);
  const std::string query = "--query-gpu=" + kNewFields + " --format=csv,noheader,nounits\n";
  EXPECT_EQ(workspace.read("bin/calls"), "--help-query-gpu\n" + query);
  server.check();
  EXPECT_EQ(workspace.read("bin/calls"), "--help-query-gpu\n" + query + query);
}

TEST_P(BothServers, TheForcedCommandNeedsNoExtraSettingEvenForALostCard) {
  lock_key(workspace);
  EXPECT_EQ(outcome_of(server.check()), "ok");
  workspace.write("bin/behaviour", R"(case $* in
    -L) echo 'GPU 0: A100 (UUID: x)'; exit 15 ;;
    *'-i 0') head -n 1 $here/rows; exit ;;
    *) echo 'Unable to determine the device handle for GPU 0000:04:00.0: Unknown Error'; exit 15 ;;
  esac)");
  const Ended ended = server.check();
  EXPECT_EQ(outcome_of(ended), "ok");
  EXPECT_EQ(ended.json()["alerts"][0]["instance"], uuid(1));
}

TEST_P(BothServers, TheLineOfTheFirstReleaseStillWorks) {
  std::string line = read_file(SOURCE_DIR "/fixtures/authorized-keys/runner-1", "the sample", 4096);
  line.replace(line.find("/opt/stand-in"), 13, workspace.path("bin"));
  workspace.write(".ssh/authorized_keys",
                  line.substr(0, line.rfind("\" ") + 2) + workspace.read("id.pub"));
  EXPECT_EQ(outcome_of(server.check()), "ok");
}

TEST(LockedKey, TheWholeLineServesEveryCollectorAndSoDoItsSamples) {
  const Workspace workspace;
  const SshServer server(workspace);
  const auto sample = [&](const std::string& name) {
    std::string line =
        read_file(SOURCE_DIR "/fixtures/authorized-keys/" + name, "the sample", 8192);
    line.replace(line.find("/opt/stand-in"), 13, workspace.path("bin"));
    return line.substr(0, line.rfind("\" ") + 2) + workspace.read("id.pub");
  };
  workspace.write("bin/dmesg",
                  "#!/bin/sh\nyes '[1.0] NVRM: Xid (PCI:0000:1b:00): 79, x' | head -n 500");
  for (const std::string& line :
       {sample("runner-1-all-collectors"), sample("runner-1-shared-starts"),
        workspace
            .gpusonde({"authorized-key", workspace.path("id.pub"), "--set",
                       "protocol:search-path=" + workspace.path("bin")})
            .out}) {
    workspace.write(".ssh/authorized_keys", line);
    const Ended ended =
        server.check({"--collector", "health,nvlink,xid,rdma,system,inventory,processes", "--name",
                      std::to_string(line.size())});
    EXPECT_THAT(ended.out, Not(HasSubstr("request-refused")));
    EXPECT_THAT(ended.out, HasSubstr("Xid 79"));
  }
}

TEST_P(BothServers, AStolenLockedKeyCannotGetPastTheForcedCommand) {
  lock_key(workspace);
  const std::string mark = workspace.path("mark");
  const std::string secret = workspace.write("secret", "the secret\n");
  std::string printed = ssh({"touch " + mark + "; cat " + secret}).out;
  printed += ssh({"-tt"}, "touch " + mark + "\n").out;
  for (const std::string& line : Words{"$(touch " + mark + ") 5 nvidia.list", "aa 5;touch " + mark,
                                       "aa --help nvidia.list", "* 5 nvidia.list"}) {
    printed += ssh({}, line + "\n").out;
  }
  const Words requests{"nvidia.query name -f " + mark,
                       "nvidia.query name\t--filename=" + mark,
                       "nvidia.query-one name 0 -r",
                       "nvidia.query-one name -r",
                       "nvidia.list -pm 0",
                       "nvidia.query name;touch " + mark,
                       "nvidia.query $(touch${IFS}" + mark + ")",
                       "nvidia.query name>" + mark,
                       "nvidia.cgroup " + secret,
                       "runner.process -f" + secret,
                       "runner.process 1 " + secret,
                       "runner.process 1/root" + secret,
                       "cat " + secret,
                       "x cat " + secret};
  const Ended ended = ssh({}, "aa 5 " + joined(requests, "\naa 5 ") + "\n");
  const Words said = split(ended.err, "\n");
  EXPECT_EQ(std::count(said.begin(), said.end(), "aa refused"), requests.size()) << ended.err;
  EXPECT_THAT(ended.err, Not(HasSubstr("pid")));
  EXPECT_THAT(printed + ended.out, Not(HasSubstr("the secret")));
  EXPECT_FALSE(workspace.has("mark"));
  EXPECT_FALSE(workspace.has("bin/calls"));
  EXPECT_NE(ssh({"-W", "127.0.0.1:" + server.port()}).code, 0);
  EXPECT_THAT(ssh({}, "aa 5 nvidia.query name\n").out, HasSubstr(uuid(0)));
}

TEST_P(BothServers, ARequestThatAnInstalledLineLacksIsReportedWithTheFix) {
  workspace.write(".ssh/authorized_keys",
                  workspace
                      .gpusonde({"authorized-key", workspace.path("id.pub"), "--plugin",
                                 module_path("loadavg"), "--collector", "loadavg"})
                      .out);
  const Ended ended = server.check();
  EXPECT_EQ(outcome_of(ended), "misconfigured/request-refused");
  EXPECT_THAT(message_of(ended), HasSubstr("gpusonde authorized-key"));
}

TEST_P(BothServers, EndlessOutputIsCutOff) {
  for (const char* flood : {"exec yes", "exec yes >&2"}) {
    workspace.on_query(flood);
    EXPECT_EQ(outcome_of(server.check()), "failed/too-much-output") << flood;
  }
}

TEST_P(BothServers, MuchOnStderrDoesNotStallTheReply) {
  workspace.on_query("head -c 3000000 /dev/zero | tr '\\0' x >&2");
  EXPECT_EQ(outcome_of(server.check()), "ok");
}

TEST_P(BothServers, AHungProgramIsKilledOnTheTarget) {
  workspace.on_query("echo $$ >$here/pid; exec sleep 60");
  EXPECT_EQ(outcome_of(server.check({"-t", "5"})), "failed/hung");
  const std::string stat = "/proc/" + std::string(trimmed(workspace.read("bin/pid"))) + "/stat";
  EXPECT_TRUE(eventually([&] {
    return workspace.run({"cat", stat}).out.find("(sleep) S") == std::string::npos;
  }));
  workspace.on_query(":");
  EXPECT_EQ(server.check().code, 0);
}

INSTANTIATE_TEST_SUITE_P(Ssh, BothServers, testing::Bool(),
                         [](const auto& choice) { return choice.param ? "dropbear" : "sshd"; });

TEST(Target, NoSecondNvidiaSmiIsStartedWhileOneIsStuck) {
  const Workspace workspace;
  const SshServer server(workspace);
  // With a timeout that kills nothing, the stand-in is as stuck as a process in the driver.
  workspace.write("bin/timeout", "#!/bin/sh\nshift 3\nexec \"$@\"\n");
  workspace.on_query("for i in $(seq 600); do [ -e $here/release ] && exit; sleep 0.1; done");
  EXPECT_EQ(server.check({"-t", "5"}).code, 3);
  const std::string calls = workspace.read("bin/calls");

  const Ended second =
      server.check({"--plugin", module_path("loadavg"), "--collector", "gpus,loadavg"});
  EXPECT_EQ(outcome_of(second), "failed/hung");
  EXPECT_EQ(second.code, 2);
  EXPECT_EQ(second.json()["collectors"]["loadavg"]["outcome"], "ok");
  EXPECT_EQ(workspace.read("bin/calls"), calls);

  workspace.on_query(":");
  workspace.write("bin/release", "");
  EXPECT_TRUE(eventually([&] { return server.check().code == 0; }));
}

TEST(Target, AnAnswerAfter25SecondsIsWithinTheDefaultDeadline) {
  const Workspace workspace;
  const SshServer server(workspace);
  workspace.on_query("sleep 25");
  EXPECT_EQ(outcome_of(server.check()), "ok");
}

TEST(Target, ABackgroundChildThatHoldsStdoutDelaysNothing) {
  const Workspace workspace;
  const SshServer server(workspace);
  workspace.on_query("(while [ -e $here/rows ]; do sleep 0.1; done) &");
  EXPECT_EQ(outcome_of(server.check()), "ok");
}

TEST(Target, EveryLoginShellGivesTheSameResult) {
  for (const std::string& shell :
       Words{"/bin/bash", "/bin/dash", unpacked("zsh"), unpacked("tcsh"), unpacked("fish")}) {
    const Workspace workspace;
    const SshServer server(workspace, {.shell = shell});
    const Ended plain = server.check();
    EXPECT_EQ(plain.code, 0) << shell << plain.out;
    lock_key(workspace);
    EXPECT_EQ(server.check().json()["collectors"], plain.json()["collectors"]) << shell;
  }
}

TEST(Target, BannersAndStartupTextChangeNothing) {
  const Workspace workspace;
  workspace.write(".bashrc", "printf 'Welcome, 0, 1'; printf 'no newline' >&2; touch ~/was-read\n");
  const SshServer server(workspace, {.shell = "/bin/bash",
                                     .config = "Banner " + workspace.write("banner", "Keep out")});
  const Ended ended = server.check();
  ASSERT_TRUE(workspace.has("was-read"));
  EXPECT_EQ(ended.code, 0);
  EXPECT_EQ(ended.json()["collectors"]["gpus"].size(), 2) << "only the outcome and the instances";
  EXPECT_EQ(ended.json()["collectors"]["gpus"]["instances"].size(), 2);
}

TEST(Target, ANologinAccountIsMisconfiguredWithItsWords) {
  const Workspace workspace;
  const SshServer server(workspace, {.shell = "/usr/sbin/nologin"});
  const Ended ended = server.check();
  EXPECT_EQ(outcome_of(ended), "misconfigured/request-refused");
  EXPECT_THAT(message_of(ended), HasSubstr("This account is currently not available"));
}

TEST(Target, AServerThatAllowsNoSessionIsNamed) {
  const Workspace workspace;
  const SshServer server(workspace, {.config = "MaxSessions 0"});
  EXPECT_THAT(message_of(server.check()), HasSubstr("MaxSessions"));
}

TEST(Target, NvidiaSmiIsLookedForInTheKnownPlacesAndInOneThatIsSet) {
  Workspace workspace;
  EXPECT_THAT(
      workspace.gpusonde({"commands", "--runner"}).out,
      HasSubstr("}:/usr/lib/wsl/lib:/home/kubernetes/bin/nvidia/bin:/run/nvidia/driver/usr/bin;"));
  for (const char* tool : {"grep", "timeout", "cat"}) {
    workspace.write(
        std::string("tools/") + tool,
        fmt::format("#!/bin/sh\nexec /usr/bin/env -i PATH=$PATH /usr/bin/{} \"$@\"\n", tool));
  }
  workspace.environment["PATH"] = workspace.path("tools");
  EXPECT_EQ(outcome_of(workspace.check_local({"--format", "json"})),
            "misconfigured/nvidia-smi-missing");
  EXPECT_EQ(workspace.check_local({"--set", "protocol:search-path=" + workspace.path("bin")}).code,
            0);
}

}  // namespace
}  // namespace gpusonde::test
