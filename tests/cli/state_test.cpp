// The state file between one-shot checks.
#include <csignal>
#include <filesystem>
#include <list>
#include <thread>

#include "base/event_loop.hpp"
#include "base/files.hpp"
#include "support/workspace.hpp"

namespace gpusonde::test {
namespace {

namespace fs = std::filesystem;

class State : public testing::Test {
 protected:
  std::string file() const {
    for (const fs::path& path : fs::directory_iterator(workspace.path(".local/state/gpusonde"))) {
      if (path.extension() == ".json") return fs::relative(path, workspace.path());
    }
    return "none";
  }

  Workspace workspace;
  const Words counting{kProgram, "check", "--local", "--format", "json", "--runs", "1000"};
};

TEST_F(State, CountsRunsAcrossChecksAndApartByName) {
  workspace.set_rows(row(0, 95));
  EXPECT_THAT(workspace.check_local().out, HasSubstr("hot, run 1 of 3"));
  EXPECT_THAT(workspace.check_local().out, HasSubstr("hot, run 2 of 3"));
  EXPECT_EQ(workspace.check_local({"--name", "../other"}).code, 0);
  EXPECT_EQ(workspace.check_local().code, 2);
}

TEST_F(State, ChecksAtTheSameMomentEachCountOnce) {
  workspace.set_rows(row(0, 85));
  std::list<Process> checks;
  for (int i = 0; i < 8; ++i) checks.emplace_back(counting, workspace.environment);
  std::set<int> runs;
  for (Process& check : checks) runs.insert(check.wait().json()["pending"][0]["run"].get<int>());
  EXPECT_EQ(runs, (std::set{1, 2, 3, 4, 5, 6, 7, 8}));
}

TEST_F(State, AKillInMidWriteLeavesTheOldState) {
  workspace.set_rows(row(0, 85) + rows(40).substr(row(0).size()));
  workspace.run(counting);
  const std::string before = workspace.read(file());
  // The kernel kills a process that writes past this limit, which the new state does.
  const Ended killed =
      workspace.run(Words{"sh", "-c", "ulimit -c 0; ulimit -f 2; exec \"$@\"", "sh"} + counting);
  ASSERT_EQ(killed.code, 128 + SIGXFSZ);
  ASSERT_TRUE(workspace.has(file() + ".new"));
  EXPECT_EQ(workspace.read(file()), before);
  EXPECT_EQ(workspace.run(counting).json()["pending"][0]["run"], 2);
}

TEST_F(State, DamageIsSetAsideAndReported) {
  workspace.check_local();
  const std::string half = workspace.read(file()).substr(0, 100);
  workspace.write(file(), half);
  const Ended ended = workspace.check_local();
  EXPECT_EQ(ended.code, 3);
  EXPECT_THAT(ended.out, HasSubstr("The state was damaged"));
  EXPECT_EQ(workspace.read(file() + ".damaged"), half);
  EXPECT_EQ(workspace.check_local().code, 0);
}

TEST_F(State, ANewerVersionIsLeftAlone) {
  workspace.check_local();
  const std::string newer = R"({"format": "gpusonde-state", "version": 2})";
  workspace.write(file(), newer);
  EXPECT_THAT(workspace.check_local().out, StartsWith("GPU UNKNOWN"));
  EXPECT_EQ(workspace.read(file()), newer);
}

TEST_F(State, TheSampleOfVersion1OpensWhole) {
  workspace.check_local();
  workspace.write(file(),
                  read_file(SOURCE_DIR "/fixtures/state/version-1.json", "the sample", 65536));
  workspace.set_rows(row(0, 85));
  const nlohmann::json alerts = workspace.check_local({"--format", "json"}).json()["alerts"];
  ASSERT_EQ(alerts.size(), 2);
  EXPECT_EQ(alerts[0]["watch"], "vanished");
  EXPECT_EQ(alerts[1]["watch"], "hot");
}

TEST_F(State, ForgetTakesTheShortUuidAndSaysWhatItEnds) {
  workspace.check_local();
  workspace.set_rows(row(0));
  EXPECT_EQ(workspace.check_local().code, 2);
  EXPECT_THAT(workspace.gpusonde({"forget", "--local", "5e4c0d01"}).out,
              HasSubstr("their fault again: vanished."));
  EXPECT_EQ(workspace.check_local().code, 0);
}

TEST_F(State, ThatCannotBeSavedIsUnknownUnlessNothingCounts) {
  const Words nowhere{"--state-dir", workspace.path("bin/rows/state")};
  const Ended ended = workspace.check_local(nowhere);
  EXPECT_EQ(ended.code, 3);
  EXPECT_THAT(ended.out, HasSubstr("--state-dir"));
  EXPECT_EQ(workspace.check_local(nowhere + Words{"--runs", "1"}).code, 0);
  workspace.set_rows(row_with(0, "37, 1, 2, 54, 9, Not Active, 3"));
  EXPECT_EQ(workspace.check_local(nowhere).code, 2);
}

TEST_F(State, ALockThatIsNeverReleasedEndsAtTheDeadline) {
  workspace.check_local();
  const Descriptor lock = lock_file(workspace.path(file() + ".lock"), deadline_in(Seconds(5)));
  const Ended ended = workspace.check_local({"-t", "0.3"});
  EXPECT_EQ(ended.code, 3);
  EXPECT_THAT(ended.out, HasSubstr("Another check"));
}

TEST_F(State, TimeSpentWaitingForTheLockDoesNotMakeASlowProgramHung) {
  workspace.check_local();
  workspace.on_query("exec sleep 5");
  Descriptor lock = lock_file(workspace.path(file() + ".lock"), deadline_in(Seconds(5)));
  Process check({kProgram, "check", "--local", "--format", "json", "-t", "6"},
                workspace.environment);
  std::this_thread::sleep_for(std::chrono::seconds(5));
  lock.reset();
  EXPECT_EQ(outcome_of(check.wait()), "failed/slow");
}

TEST_F(State, OneSlowAnswerIsNotCountedAgainByTheNextCheck) {
  workspace.on_query("exec sleep 60");
  EXPECT_EQ(outcome_of(workspace.check_local({"--format", "json", "-t", "2"})), "failed/hung");
  workspace.on_query(":");
  EXPECT_EQ(workspace.check_local().code, 0);
}

TEST_F(State, FollowsTheMonitoringPluginsAndXdgVariables) {
  workspace.environment["XDG_STATE_HOME"] = workspace.path("xdg");
  workspace.check_local();
  EXPECT_TRUE(workspace.has("xdg/gpusonde"));
  workspace.environment["MP_STATE_PATH"] = workspace.path("mp");
  workspace.check_local();
  EXPECT_TRUE(workspace.has(fmt::format("mp/{}/gpusonde", geteuid())));
}

TEST_F(State, ForgetAcceptsARemovedCard) {
  EXPECT_THAT(workspace.gpusonde({"forget", "--local"}).err, HasSubstr("There is no state"));
  workspace.set_rows(rows(3));
  workspace.check_local();
  workspace.set_rows(row(0));
  EXPECT_EQ(workspace.gpusonde({"forget", "--local", uuid(1), "GPU-typo"}).code, 3);
  EXPECT_THAT(workspace.check_local().out, HasSubstr("(+1 more)"));
  EXPECT_EQ(workspace.gpusonde({"forget", "--local", uuid(1)}).code, 0);
  EXPECT_THAT(workspace.check_local().out, StartsWith("GPU CRITICAL - vanished: GPU 2"));
  EXPECT_EQ(workspace.gpusonde({"forget", "--local"}).code, 0);
  EXPECT_EQ(workspace.check_local().code, 0);
}

}  // namespace
}  // namespace gpusonde::test
