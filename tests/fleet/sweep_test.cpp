// The fleet commands against the simulator.
#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "engine/poller/backoff.hpp"
#include "output/formats/grid.hpp"
#include "support/simulation.hpp"
#include "support/terminal.hpp"

namespace gpusonde::test {
namespace {

TEST(Status, FitsEightyColumnsAndSaysProblemsInWords) {
  const Workspace workspace;
  const Ended ended = Simulation(workspace).run("status");
  for (const std::string_view line : lines_of(ended.out))
    EXPECT_LE(display_width(line), 80) << line;
  EXPECT_THAT(ended.out, HasSubstr("CRITICAL ws04 xid: GPU 1 ("));
  EXPECT_THAT(ended.out, HasSubstr("WARNING ws02 hot: GPU 1"));
  EXPECT_THAT(ended.out,
              testing::EndsWith("5 hosts, 12 GPUs: 2 free, 3 busy, 1 idle, 4 sick, 2 unknown\n"));
  EXPECT_THAT(ended.out, Not(HasSubstr("\x1b")));
  EXPECT_EQ(ended.code, 2);
}

TEST(Status, ProblemsJsonAndCsv) {
  const Workspace workspace;
  const Simulation lab(workspace);
  EXPECT_THAT(lab.run("status", {"--problems"}).out, Not(HasSubstr("ws01")));
  const Ended json = lab.run("status", {"--format", "json"});
  EXPECT_EQ(json.json().size(), 5);
  EXPECT_EQ(json.json()[3]["status"], "critical");
  EXPECT_EQ(json.err, "");
  const Words csv = split(lab.run("status", {"--format", "csv"}).out, "\n");
  EXPECT_EQ(csv.size(), 13);
  EXPECT_THAT(csv[1], testing::MatchesRegex(
                          "ws01,ok,0,GPU-[-0-9a-f]*,NVIDIA GeForce RTX 4090,free,0,612,24564,.*"));
}

TEST(Status, HasColourOnlyOnATerminalWithoutNoColor) {
  Workspace workspace;
  const Simulation lab(workspace);
  const auto is_coloured = [&](const Words& more) {
    Terminal terminal(lab.command("status") + more, workspace.environment);
    terminal.wait();
    return terminal.printed().find("\x1b[32m") != std::string::npos;
  };
  EXPECT_TRUE(is_coloured({}));
  workspace.environment["NO_COLOR"] = "1";
  EXPECT_FALSE(is_coloured({}));
  EXPECT_TRUE(is_coloured({"--color", "always"}));
}

TEST(Sweep, EveryFaultIsNamedAndLikeOnesAreFolded) {
  const Workspace workspace;
  const Simulation cluster(workspace, {"--hosts", "210", "--fault", "sim000[01-20]=driver-down",
                                       "--fault", "sim00021=hangs-up", "--fault",
                                       "sim00022=needs-reset", "--fault", "sim00023=ecc-errors"});
  const std::string out = cluster.run("status", {"--problems"}).out;
  for (const char* words :
       {"sim[00001-00020] misconfigured (driver-not-loaded)", "sim00021 unreachable (disconnected)",
        "sim00022 recovery", "sim00023 ecc-errors", "210 hosts, 1512 GPUs"}) {
    EXPECT_THAT(out, HasSubstr(words));
  }
}

TEST(Sweep, SilentHostsHoldUpNoOtherAndCtrlCPrintsWhatHasCome) {
  const Workspace workspace;
  const Simulation cluster(workspace, {"--hosts", "100", "--fault", "sim000[01-50]=silent",
                                       "--fault", "sim000[51-90]=hung"});
  Terminal terminal(cluster.command("status") + Words{"--problems", "-t", "600"},
                    workspace.environment);
  ASSERT_TRUE(terminal.shows("10/100 hosts"));
  terminal.type("\x03");
  EXPECT_EQ(terminal.wait(), 3);
  EXPECT_THAT(terminal.printed(), HasSubstr("No answer yet from sim[00001-00090]"));
  EXPECT_THAT(terminal.printed(), HasSubstr("10 hosts, 80 GPUs"));
}

TEST(Sweep, ALowDescriptorLimitIsRaisedOrWorkedWithinOrNamed) {
  const Workspace workspace;
  const Simulation cluster(workspace, {"--hosts", "100"});
  const auto limited = [](const std::string& flags) {
    return Words{"sh", "-c", "ulimit " + flags + " 100; exec \"$@\"", "sh"};
  };
  EXPECT_EQ(workspace.run(limited("-n") + cluster.command("status")).code, 0);
  Terminal refused(limited("-n") + cluster.command("top"), workspace.environment);
  EXPECT_TRUE(refused.shows("ulimit -Hn"));
  Terminal raised(limited("-Sn") + cluster.command("top"), workspace.environment);
  EXPECT_TRUE(raised.shows("100 hosts, 800 GPUs"));
}

TEST(Sweep, BackOffGrowsWithJitterAndIsLongAfterARefusal) {
  const Problem down{Outcome::kUnreachable, Reason::kTimeout, ""};
  EXPECT_EQ(backoff(down, 1, Seconds(2), 0), Seconds(2));
  EXPECT_EQ(backoff(down, 3, Seconds(2), 0), Seconds(8));
  EXPECT_EQ(backoff(down, 1000, Seconds(2), 1), Seconds(90));
  EXPECT_EQ(backoff({Outcome::kMisconfigured, Reason::kLoginRefused, ""}, 1, Seconds(2), 0),
            Seconds(300));
}

TEST(Sweep, HostsComeFromStandardInputOrTheConfiguration) {
  const Workspace workspace;
  const Simulation lab(workspace);
  const Words status{kProgram, "status", "-F", workspace.path("sim/ssh_config")};
  EXPECT_THAT(workspace.run(status, "ws01\nws03\n").out, HasSubstr("2 hosts"));
  EXPECT_THAT(workspace.run(status + Words{"server1", "-"}, "ws01").out, HasSubstr("2 hosts"));
  EXPECT_THAT(workspace.run(status).err, HasSubstr("There are no hosts"));
  const std::string config = workspace.write(
      "c.toml", "[[probe]]\nhosts = ['ws0[1-2]']\ncollectors = ['gpus']\nwatch.hot.warning = 89\n");
  const Ended configured = workspace.run(status + Words{"--config", config});
  EXPECT_THAT(configured.out, HasSubstr("2 hosts, 4 GPUs: 2 free, 2 busy"));
  EXPECT_EQ(configured.code, 0);
}

TEST(Free, FiltersAndPrintsWhatCudaTakes) {
  const Workspace workspace;
  const Simulation lab(workspace);
  const auto hosts = [&](const Words& wish) {
    Words names;
    for (const std::string& line : split(lab.run("free", wish).out, "\n"))
      names.push_back(split(line, " ").front());
    return names;
  };
  EXPECT_EQ(hosts({}), Words{"ws01"}) << "ws04 and server1 are to be drained";
  const Words undrained{"--no-watch", "nvlink-down"};
  EXPECT_EQ(hosts(undrained), (Words{"ws01", "server1"}));
  EXPECT_EQ(hosts({"--count", "2"}), Words{"ws01"});
  EXPECT_EQ(hosts(undrained + Words{"--min-memory", "40G"}), Words{"server1"});
  EXPECT_EQ(hosts(undrained + Words{"--model", "a100"}), Words{"server1"});
  EXPECT_THAT(
      lab.run("free", {"--count", "2"}).out,
      testing::MatchesRegex("ws01  CUDA_VISIBLE_DEVICES=GPU-[-0-9a-f]{36},GPU-[-0-9a-f]{36}\n"));
  const Ended none = lab.run("free", {"--count", "3"});
  EXPECT_EQ(none.out, "");
  EXPECT_EQ(none.code, 1);
  EXPECT_THAT(lab.run("free", {"--min-memory", "24"}).err, HasSubstr("such as 20G"));
  workspace.set_rows(unused_row(0) + unused_row(1));
  EXPECT_EQ(workspace.gpusonde({"free", "--local", "--count", "1", "--format", "devices"}).out,
            uuid(0) + "\n");
}

TEST(Who, AddsUpEachUser) {
  const Workspace workspace;
  const Words lines = split(Simulation(workspace).run("who").out, "\n");
  ASSERT_EQ(lines.size(), 5);
  EXPECT_EQ(joined(split(lines[1], " "), " "), "user1 2 0 139.2 1d07h server1 python3, job 4812");
  EXPECT_EQ(joined(split(lines[3], " "), " "), "user3 1 1 22.5 9d04h ws03 ipykernel");
}

bool has(const std::string& line, const std::string& words) {
  return line.find(words) != std::string::npos;
}

TEST(Top, SortsFiltersScrollsAndFollowsTheTerminalsSize) {
  const Workspace workspace;
  const Simulation lab(workspace, {"--fault", "ws01=hangs-up"});
  Terminal terminal(lab.command("top") + Words{"--interval", "0.2"}, workspace.environment);
  const auto after = [&](const std::string& keys,
                         const std::function<bool(const Words&)>& condition) {
    terminal.type(keys);
    return terminal.has_frame(condition);
  };
  ASSERT_TRUE(terminal.has_frame(
      [](const Words& rows) { return rows.size() == 24 && has(rows[2], "unreachable"); }));
  EXPECT_TRUE(terminal.has_frame(
      [](const Words& rows) { return has(rows[5], "▁▁▁") && has(rows[5], "████"); }));
  EXPECT_TRUE(after("sss", [](const Words& rows) {
    return has(rows[2], "hot") && has(rows.back(), "temperature");
  }));
  EXPECT_TRUE(after("ss/USER3\n",
                    [](const Words& rows) { return has(rows[2], "idle") && rows[3].empty(); }));
  EXPECT_TRUE(after("/\np", [](const Words& rows) { return has(rows.back(), "1-5 of 5"); }));
  terminal.resize(8, 60);
  EXPECT_TRUE(after("p\x1b[Bjjjjj", [](const Words& rows) {
    return rows.size() == 8 && has(rows.back(), "3-7 of 11") &&
           std::all_of(rows.begin(), rows.end(),
                       [](const std::string& row) { return display_width(row) <= 60; });
  }));
  EXPECT_TRUE(after("G", [](const Words& rows) { return has(rows.back(), "7-11 of 11"); }));
}

TEST(Top, FindsAJobAndOpensTheCardAtTheCursor) {
  const Workspace workspace;
  const Simulation lab(workspace);
  Terminal terminal(lab.command("top") + Words{"--interval", "0.2"}, workspace.environment);
  const auto shows_after = [&](const std::string& keys, const Words& wanted) {
    terminal.type(keys);
    return terminal.has_frame([&](const Words& rows) {
      const std::string screen = joined(rows, "\n");
      return std::ranges::all_of(wanted, [&](const std::string& one) { return has(screen, one); });
    });
  };
  ASSERT_TRUE(shows_after("", {"nvlink-down"}));
  ASSERT_TRUE(shows_after("/4812\n", {"1-2 of 2"}));
  EXPECT_TRUE(shows_after("j\n", {"server1, GPU 1", "SM clock 1980 MHz", "CRITICAL nvlink-down",
                                  "user1  python3  4812"}));
  EXPECT_TRUE(shows_after("\n", {"1-2 of 2", ">server1  1"}));
}

TEST(Top, LeavesTheTerminalIntactHoweverItEnds) {
  const Workspace workspace;
  const Simulation lab(workspace);
  for (const std::string key : {"q", "\x03", ""}) {
    Terminal terminal(lab.command("top"), workspace.environment);
    ASSERT_TRUE(terminal.shows("q quit"));
    EXPECT_FALSE(terminal.is_as_it_was());
    terminal.type(key);
    if (key.empty()) terminal.process().signal(SIGTERM);
    EXPECT_EQ(terminal.wait(), 0);
    EXPECT_TRUE(terminal.is_as_it_was());
    EXPECT_THAT(terminal.printed(), testing::EndsWith("\x1b[?7h\x1b[?25h\x1b[?1049l"));
  }
  EXPECT_THAT(lab.run("top").err, HasSubstr("needs a terminal"));
}

}  // namespace
}  // namespace gpusonde::test
