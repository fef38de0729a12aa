// The `processes` collector, and what the views make of it.
#include "base/text.hpp"
#include "output/formats/grid.hpp"
#include "output/views/status.hpp"
#include "output/views/top_screen.hpp"
#include "output/views/who.hpp"
#include "support/scripted_host.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Processes : public testing::Test {
 protected:
  Result run(const std::string& apps, const std::string& ps = "",
             const std::string& gpus = rows(1)) {
    host.replies["nvidia.apps"] = printed(apps);
    host.replies["nvidia.owners"] = printed(ps, ps.empty() ? 1 : 0);
    return host.run(gpus);
  }

  static std::string app(int pid, const std::string& name = "python3") {
    return fmt::format("{}, {}, 370, {}\n", uuid(0), pid, name);
  }

  static std::string cell(const Result& result, const std::string& output, size_t record = 0) {
    const Collection& processes = *result.find("processes");
    return format_cell(processes.records.at(record).cell(output));
  }

  static Strings states(const Result& result) {
    Strings words;
    for (const Device& card : devices_of(result)) words.push_back(card.state_word());
    return words;
  }

  ScriptedHost host{{"collectors=gpus,processes", "runs=1"}};
};

TEST_F(Processes, EachWithItsMemoryUserProgramAndAge) {
  const Result result =
      run(app(7, "/opt/conda/bin/python3") + app(9), "      7   3600 alice   0::/user.slice\n");
  EXPECT_EQ(cells_of(result.find("processes")->records[0]),
            (std::vector<Cell>{uuid(0), 7.0, "alice", "python3", 370.0, 3600.0, Absent(), Absent(),
                               Absent(), Absent(), Absent()}));
  EXPECT_THAT(host.asked, testing::Contains("nvidia.owners 7,9"));
  EXPECT_THAT(host.asked, testing::Each(Not(HasSubstr("arguments"))));
}

TEST_F(Processes, OfOneUserAreShownBesideThoseThatAreHidden) {
  const Result result = run(app(7) + app(8) + app(9), "7 60 alice -\n8 60 bob -\n", rows(2));
  EXPECT_THAT(views::who_table({&result}, {}, "bob"),
              testing::AllOf(HasSubstr("bob"), Not(HasSubstr("alice")), HasSubstr("hidden")));
  views::TopScreen screen;
  screen.show_only({"bob"});
  EXPECT_THAT(screen.lines({&result}, 1, {}, 10).back(), HasSubstr("1-2 of 2"));
  const Result known = run(app(7) + app(8), "7 60 alice -\n8 60 bob -\n", row(0) + unused_row(1));
  EXPECT_THAT(screen.lines({&known}, 1, {}, 10).back(), HasSubstr("1-1 of 1"));
  EXPECT_EQ(screen.lines({&known}, 1, {.width = 1}, 1).size(), 1);
}

TEST_F(Processes, OwnersCostARoundTripOnlyWhenTheProcessesHaveChanged) {
  run(app(7), "7 60 alice -\n");
  EXPECT_EQ(cell(run(app(7), "7 120 alice -\n"), "age"), "120");
  EXPECT_EQ(host.round_trips, 2);

  host.replies["nvidia.owners 7"] = printed("", 1);
  EXPECT_EQ(cell(run(app(9), "9 5 bob -\n"), "user"), "bob");
  EXPECT_EQ(host.round_trips, 3);

  run("");
  run("");
  EXPECT_THAT(host.asked, testing::Each(Not(HasSubstr("owners"))));
}

TEST_F(Processes, APsThatFailedIsNotAskedBeforeTheNextListing) {
  run(app(7), "7 60 alice -\n");
  run(app(7));
  run(app(9), "9 5 bob -\n");
  EXPECT_THAT(host.asked, testing::Each(Not(HasSubstr("owners 7"))));
  EXPECT_THAT(host.asked, testing::Contains(HasSubstr("owners 9")));
}

TEST_F(Processes, OtherIdsAloneAreNotWorthAWriteToTheDisk) {
  run(app(7), "7 60 alice -\n");
  const ProbeState before = host.state;
  const Result result = run(app(9), "9 5 alice -\n");
  EXPECT_NE(before, host.state);
  EXPECT_FALSE(has_major_change(before, host.state, result));
}

TEST_F(Processes, OneThatEndedOrIsHiddenStillHoldsItsCard) {
  const Result result = run(app(7, "[Not Found]"));
  EXPECT_EQ(result.status, Level::kOk);
  EXPECT_EQ(cell(result, "user") + cell(result, "program"), "");
  EXPECT_THAT(states(run(app(7), "", unused_row(0))), ElementsAre("idle"));
  EXPECT_THAT(states(result), ElementsAre("busy"));
  EXPECT_THAT(views::who_table({&result}, {}), HasSubstr("hidden from this account"));
}

TEST_F(Processes, JobsContainersAndPodsFromTheCgroup) {
  const std::string id = "0123456789ab" + std::string(52, 'c');
  const std::string pod = "1a2b3c4d-0000-4000-8000-5e6f7a8b9c0d";
  const std::string underscored = "1a2b3c4d_0000_4000_8000_5e6f7a8b9c0d";
  for (const auto& [cgroup, expected] : std::map<std::string, std::string>{
           {"5:devices:/slurm/uid_1000/job_812/step_0,1:name=systemd:/system.slice", "812||"},
           {"0::/system.slice/slurmstepd.scope/job_9/step_batch/user/task_0", "9||"},
           {"0::/system.slice/docker-" + id + ".scope", "|0123456789ab|"},
           {"0::/kubepods/pod" + pod + "/" + id, "|0123456789ab|" + pod},
           {"0::/kubepods.slice/kubepods-burstable-pod" + underscored + ".slice/cri-containerd-" +
                id + ".scope",
            "|0123456789ab|" + pod},
           {"0::/system.slice/docker-" + std::string(64, 'f') +
                ".scope/kubelet.slice/kubelet-kubepods-pod" + underscored + ".slice/" + id,
            "|0123456789ab|" + pod},
           {"-", "||"}}) {
    const Result result = run(app(7), "7 1 alice " + cgroup + "\n");
    EXPECT_EQ(cell(result, "job") + "|" + cell(result, "container") + "|" + cell(result, "pod"),
              expected)
        << cgroup;
  }
}

TEST_F(Processes, AHostileNameIsKeptWholeAndHarmless) {
  const Result result =
      run(app(7, "a,b\"|\x1b[2J\xff") + app(8, "two\nGPU is lost"), "7 1 =cmd|x;@y -\n");
  EXPECT_EQ(cell(result, "program"), "a,b\"|\uFFFD[2J\uFFFD");
  EXPECT_EQ(result.status, Level::kOk);
  views::TopScreen top;
  for (const std::string& text :
       {views::status_table({&result}, {}, false), views::who_table({&result}, {}),
        views::status_csv({&result}, false), joined(top.lines({&result}, 1, {}, 24), "")}) {
    EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  }
  EXPECT_THAT(views::status_csv({&result}, false), HasSubstr(",\"'=cmd|x,@y,?\","));
}

TEST_F(Processes, ArgumentsInATitleAreLeftOut) {
  for (const char* title :
       {"python train.py token=secret", "/usr/bin/python --token secret", "./python a/b",
        "/usr/bin/python a/b", "/opt/x/python a/b", "/opt/x/python /a/b"}) {
    EXPECT_EQ(cell(run(app(7, title)), "program"), "python");
  }
  EXPECT_EQ(cell(run(app(7, "my own, name")), "program"), "my own, name");
  for (const char* title : {"/opt/my app/run", "/opt/a b/c d/run --key a/b", "/opt/x/run k=a/b",
                            "/opt/x/run s3://a/b", "/opt/x/run wJalrXU7/K7MDENG"})
    EXPECT_EQ(cell(run(app(7, title)), "program"), "run") << title;
}

TEST_F(Processes, ThousandsAreAskedForInFewRequests) {
  std::string apps;
  for (int pid = 100000; pid < 102000; ++pid) apps += app(pid);
  EXPECT_EQ(run(apps).find("processes")->records.size(), 2000);
  EXPECT_LT(host.asked.size(), 10);
}

TEST_F(Processes, ADesktopDoesNotMakeACardBusyButUnlistedLoadDoes) {
  const std::string desktop = row_with(0, "12, 1400, 24564, 45, 30, Not Active, [N/A]");
  EXPECT_THAT(states(run("", "", desktop)), ElementsAre("free"));
  EXPECT_THAT(states(run(app(7, "/usr/lib/xorg/Xorg"), "", desktop)), ElementsAre("free"));
  EXPECT_THAT(states(run("", "", row_with(0, "0, 20000, 81920, 45, 30, Not Active, 0"))),
              ElementsAre("busy"));
  EXPECT_THAT(states(run(app(7), "", row_with(0, "0, 400, 24564, 45, 30, Not Active, 0"))),
              ElementsAre("idle"));
}

TEST_F(Processes, ASickMigOrUnreadableCardIsNeverFree) {
  const std::string cards =
      row_with(0, "0, 4, 40960, 85, 50, Not Active, 0") +
      row_with(
          1,
          "[N/A], [Insufficient Permissions], [Insufficient Permissions], 30, 50, Not Active, 0") +
      row_with(2, "0, 4, 40960, 30, [Unknown Error], Not Active, 0") +
      row_with(3, "0, 4, 40960, 30, 50, Not Active, 0");
  EXPECT_THAT(states(run("", "", cards)), ElementsAre("hot", "unknown", "unknown", "free"));
  EXPECT_EQ(
      states(run("", "", cards + "WARNING: infoROM is corrupted at gpu 0000:00:1E.0\n")).back(),
      "unknown");
  host.replies["nvidia.apps"] =
      printed("Unable to determine the device handle for GPU 0000:04:00.0: Unknown Error\n", 15);
  EXPECT_EQ(states(host.run(cards)).back(), "unknown");
}

TEST_F(Processes, LongNamesStillFitEightyColumns) {
  Result result = run(app(7), "7 1 " + std::string(60, 'u') + " -\n");
  result.host = "a-very-long-name-of-a-node-in-rack-17-gpu0042.cluster.example.org";
  const std::string table = views::status_table({&result}, {}, false);
  for (const std::string_view line : lines_of(table)) EXPECT_LE(display_width(line), 80) << line;
  EXPECT_THAT(table, HasSubstr("gpu0042"));
}

}  // namespace
}  // namespace gpusonde::test
