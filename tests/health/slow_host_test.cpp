// Hosts whose nvidia-smi takes seconds to start, or hangs. No test here measures a time.
#include "output/formats/nagios.hpp"
#include "remote/patience.hpp"
#include "support/machine.hpp"
#include "support/relay.hpp"
#include "support/served.hpp"
#include "support/terminal.hpp"

namespace gpusonde::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

// It may take several runs, none of which may raise or count an alert.
Result run_until_ok(Machine& machine, int most_runs) {
  for (int run = 1;; ++run) {
    Result result = machine.run();
    EXPECT_THAT(alerts_of(result), IsEmpty());
    EXPECT_THAT(result.pending, IsEmpty());
    if (result.status == Level::kOk || run == most_runs) return result;
    EXPECT_THAT(format_nagios(result), HasSubstr("persistence mode"));
    EXPECT_THAT(format_nagios(result), Not(HasSubstr("hung")));
  }
}

TEST(SlowHost, SettlesAtOkWithItsInventoryAndStaysThereOnTheNextDay) {
  Machine machine(2, {"collectors=default,inventory", "timeout=8", "runs=1"});
  machine.set_links({{"25"}, {"25"}});
  machine.workspace.write("bin/behaviour", "sleep 2.1");
  const Result settled = run_until_ok(machine, 8);
  ASSERT_EQ(settled.status, Level::kOk) << format_nagios(settled);
  EXPECT_THAT(format_nagios(settled), HasSubstr("persistence mode"));
  EXPECT_EQ(text_of(settled, "inventory", uuid(1), "serial"), serial(1));
  EXPECT_EQ(text_of(settled, "health", uuid(1), "thermal-margin"), "28");
  machine.greeting.time += std::chrono::days(1);
  for (int run = 0; run < 2; ++run) EXPECT_EQ(machine.run().status, Level::kOk);
}

TEST(SlowHost, AStartOfOverHalfTheRunIsSlowAndNotHung) {
  Machine machine(1, {"collectors=gpus,health", "timeout=8", "runs=1"});
  machine.cards[0]["ecc.errors.uncorrected.volatile.total"] = "2";
  machine.workspace.write("bin/behaviour", "sleep 4.5");
  const Result first = machine.run();
  EXPECT_EQ(outcome_of(first, "gpus"), "failed/slow");
  EXPECT_THAT(first.alerts, IsEmpty());
  EXPECT_THAT(machine.alerts(), ElementsAre("ecc-errors " + uuid(0) + " critical"));
  EXPECT_EQ(machine.starts(), 1);
}

TEST(SlowHost, ASlowJournalIsNotChargedToNvidiaSmi) {
  Machine machine(1, {"timeout=10", "runs=1"}, "NVIDIA GeForce RTX 4090");
  machine.dmesg_is_allowed = false;
  machine.journal_is_allowed = true;
  machine.journal_seconds = 3.3;
  machine.workspace.write("bin/behaviour", "sleep 2.5");
  EXPECT_EQ(run_until_ok(machine, 6).status, Level::kOk);
}

TEST(SlowHost, AHealthFieldThatHangsOrCrashesCausesNoFault) {
  for (const char* trouble : {"exec sleep 60", "kill -SEGV $$"}) {
    Machine machine(1, {"timeout=6", "runs=1"});
    machine.set_links({{"25"}});
    machine.run();
    machine.workspace.write("bin/behaviour",
                            fmt::format("case $1 in *pstate*) {};; esac", trouble));
    for (int run = 0; run < 2; ++run) {
      const Result result = machine.run();
      EXPECT_THAT(result.alerts, IsEmpty()) << trouble;
      EXPECT_EQ(outcome_of(result, "gpus"), "ok");
      EXPECT_EQ(outcome_of(result, "nvlink"), "ok");
      EXPECT_THAT(outcome_of(result, "health"), StartsWith("failed/"));
    }
    machine.workspace.write("bin/behaviour", "");
    machine.alerts_after(10);
    EXPECT_EQ(machine.starts(), 2) << "the query is shared again";
  }
}

TEST(SlowHost, ADriverThatHangsIsStillAFaultInTheSecondRun) {
  Machine machine(1, {"timeout=6"});
  machine.run();
  machine.workspace.write("bin/behaviour", "exec sleep 60");
  EXPECT_EQ(outcome_of(machine.run(), "gpus"), "failed/hung");
  EXPECT_THAT(machine.alerts(), ElementsAre("fault host critical"));
}

TEST(SlowHost, AQueryThatWouldFitTheRunIsNoFaultAfterTheSharedOneWasKilled) {
  Machine machine(1, {"timeout=6", "runs=1", "collectors=gpus,health"});
  machine.run();
  machine.workspace.write("bin/behaviour", "sleep 4.3");
  EXPECT_THAT(machine.alerts(), IsEmpty());
  EXPECT_EQ(outcome_of(machine.run(), "gpus"), "ok");
  machine.workspace.write("bin/behaviour", "");
  machine.run();
  EXPECT_EQ(machine.starts(), 1) << "one slow moment does not keep the queries apart";
}

// As on driver 535, where remapped rows take a start of their own.
void give_older_driver(Machine& machine) {
  for (Fields& card : machine.cards)
    std::erase_if(card, [](const auto& field) { return field.first.starts_with("remapped_"); });
  machine.answers[kReport] = "";
  for (int card = 0; card < 2; ++card) {
    machine.answers[kReport] += "GPU 0000" + address(card) +
                                "\n    Remapped Rows\n        Pending : No\n"
                                "        Remapping Failure Occurred : No\n";
  }
  machine.set_links({{"25"}, {"25"}});
}

TEST(SlowHost, WorkThatTakesTurnsLeavesRoomForTheInventoryAndTheInforom) {
  Machine machine(2, {"collectors=default,processes,inventory", "timeout=4", "runs=1"});
  give_older_driver(machine);
  machine.workspace.write("bin/behaviour", "sleep 1.05");
  machine.state.slowest_start_seconds = 1;
  EXPECT_EQ(run_until_ok(machine, 16).status, Level::kOk);
  EXPECT_THAT(format_nagios(machine.run()), Not(HasSubstr("infoROM")));
}

TEST(SlowHost, RoutineWorkTakesTurnsSoThatItSettlesAndADeadLinkIsSeen) {
  Machine machine(2, {"timeout=6", "runs=1"});
  give_older_driver(machine);
  ASSERT_EQ(machine.run().status, Level::kOk);
  machine.workspace.write("bin/behaviour", "sleep 2.1");
  machine.state.slowest_start_seconds = 2;
  EXPECT_EQ(run_until_ok(machine, 4).status, Level::kOk);
  EXPECT_THAT(format_nagios(machine.run()), StartsWith("GPU OK"));
  machine.set_links({{"25"}, {"down"}});
  EXPECT_THAT(machine.alerts_after(2), Contains(StartsWith("nvlink-down " + uuid(1))));
  EXPECT_THAT(machine.alerts(), Contains(StartsWith("nvlink-down " + uuid(1))));
}

TEST(SlowHost, AStartOfAboutHalfASecondDoesNotChangeTheStateInEveryRun) {
  Machine machine(1, {"collectors=gpus"});
  machine.workspace.write("bin/behaviour", "sleep 0.3");
  machine.state.slowest_start_seconds = 1;
  machine.run();
  EXPECT_EQ(machine.state.slowest_start_seconds, 1);
  machine.state.slowest_start_seconds = 5;
  machine.run();
  EXPECT_LT(machine.state.slowest_start_seconds, 5);
}

TEST(SlowHost, AnInventoryThatHangsDoesNotShutOutTheLinks) {
  Machine machine(2, {"collectors=default,inventory", "timeout=4"});
  machine.set_links({{"25"}, {"25"}});
  machine.replies["nvidia.topology"] = {Reply::Status::kNotRun, 0, "", "No time."};
  machine.run();
  machine.replies.clear();
  machine.workspace.write("bin/behaviour", "case $1 in topo) exec sleep 60;; esac");
  for (int run = 0; run < 2; ++run) EXPECT_EQ(outcome_of(machine.run(), "nvlink"), "ok");
}

class SlowSsh : public testing::Test {
 protected:
  Workspace workspace;
  SshServer server{workspace};
};

TEST_F(SlowSsh, RunningOutOfTimeAfterTheLoginIsNotUnreachable) {
  const Words lenient{"-t", "4", "--unreachable", "ok"};
  workspace.write("bin/behaviour", "sleep 2.5");
  const Ended ended = server.check(lenient);
  EXPECT_EQ(outcome_of(ended), "failed/slow");
  EXPECT_EQ(ended.code, 3);
  const Workspace other;
  const SshServer stalling(other, {.config = "ForceCommand sleep 20"});
  EXPECT_EQ(outcome_of(stalling.check(lenient)), "failed/slow");
}

TEST_F(SlowSsh, AProgramThatTheLastRunLeftBehindIsAwaitedAndNotCalledStuck) {
  // The log uses up a part of the time that nvidia-smi was given when both were sent.
  const Words flags{"-t", "8", "--collector", "xid", "--runs", "1"};
  server.check(flags);
  workspace.write("bin/dmesg", "#!/bin/sh\nsleep 2.8\n");
  workspace.write("bin/behaviour", "sleep 3");
  server.check(flags);
  workspace.write("bin/behaviour", "sleep 8.5");
  EXPECT_THAT(outcome_of(server.check(flags)), StartsWith("failed/"));
  workspace.write("bin/behaviour", "");
  workspace.write("bin/dmesg", "#!/bin/sh\n");
  const Ended next = server.check({"--collector", "xid", "--runs", "1"});
  EXPECT_EQ(next.code, 0) << next.out;
}

TEST_F(SlowSsh, AConnectionThatGoesSilentWhileNvidiaSmiRunsIsNotAHang) {
  Relay relay(server.port());
  workspace.on_query("touch $here/started; sleep 1");
  Process check(
      server.command() + server.login_flags() + Words{"-p", relay.port(), "-t", "6", "--runs", "1"},
      workspace.environment);
  ASSERT_TRUE(eventually([&] { return workspace.has("bin/started"); }));
  relay.set(Relay::Mode::kFrozen);
  const Ended ended = check.wait();
  EXPECT_EQ(outcome_of(ended), "unreachable/timeout");
  EXPECT_TRUE(ended.json()["alerts"].empty());
}

TEST(SlowHost, TopShowsTheCardsBeforeTheOtherCollectorsHaveEnded) {
  const Workspace workspace;
  workspace.write("bin/behaviour",
                  "case $1 in --help* | --query-gpu*) ;; *) exec sleep 100;; esac");
  Terminal top({kProgram, "top", "--local", "-t", "100"}, workspace.environment);
  EXPECT_TRUE(top.shows("A100"));
  EXPECT_THAT(top.printed(), Not(HasSubstr("  free")));
  top.type("q");
  EXPECT_EQ(top.wait(), 0);
}

TEST(Patience, ARequestIsJudgedByItsOwnTimeAndWhatTheHostUsuallyNeeds) {
  Template smi;
  smi.may_hang = true;
  const Request plain{&smi, ""};
  const Request brief{&smi, "", true};
  Patience patience(Seconds(30));
  EXPECT_FALSE(patience.is_hung_after(Seconds(14)));
  EXPECT_TRUE(patience.is_hung_after(Seconds(15)));
  EXPECT_EQ(patience.limit_for(brief, Seconds(30)), Seconds(10));
  patience.note_done(plain, Seconds(12));
  EXPECT_FALSE(patience.is_hung_after(Seconds(17)));
  EXPECT_EQ(patience.limit_for(brief, Seconds(30)), Seconds(18));
  EXPECT_EQ(patience.limit_for(brief, Seconds(15)), Seconds(16));
  EXPECT_FALSE(patience.is_worth_starting(plain, Seconds(11)));
  patience.start_run();
  patience.expect(Seconds(25));
  EXPECT_TRUE(patience.is_hung_after(Seconds(27)));
  patience.expect(Seconds(19));
  EXPECT_TRUE(patience.is_hung_after(Seconds(26))) << "after a slow journal";
  EXPECT_FALSE(patience.is_hung_after(Seconds(19)));
}

}  // namespace
}  // namespace gpusonde::test
