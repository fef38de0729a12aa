// Where the kernel log comes from, and what that costs.
#include <algorithm>

#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class LogSource : public testing::Test {
 protected:
  void use_journal() {
    machine.dmesg_is_allowed = false;
    machine.journal_is_allowed = true;
  }
  void use_old_key() {
    for (const char* id :
         {"nvidia.dmesg-2", "nvidia.dmesg-flood", "nvidia.journal-2", "nvidia.journal-flood"})
      machine.replies[id] = {Reply::Status::kRefused, 0, "", "Install a new line."};
  }
  // In the last run.
  Strings journal_requests() const {
    Strings requests = machine.asked;
    std::erase_if(requests,
                  [](const std::string& one) { return !one.starts_with("nvidia.journal"); });
    return requests;
  }
  auto position_of(const std::string& start) const {
    return std::find_if(machine.asked.begin(), machine.asked.end(),
                        [&](const std::string& one) { return one.starts_with(start); }) -
           machine.asked.begin();
  }

  Machine machine{2};
  const Strings raised{"xid " + uuid(1) + " critical"};
  const std::string reset_required =
      "[ 200.0] NVRM: Assertion failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)\n";
};

TEST_F(LogSource, AWarmRunStartsJournalctlOnceWhetherOrNotItMayReadIt) {
  use_journal();
  machine.run();
  EXPECT_LT(position_of("nvidia.query"), position_of("nvidia.journal"));
  for (int run = 0; run < 3; ++run) {
    EXPECT_EQ(outcome_of(machine.run(), "xid"), "ok");
    EXPECT_THAT(journal_requests(), ElementsAre(StartsWith("nvidia.journal-2")));
  }
  machine.journal_is_allowed = false;
  machine.reboot(1000);
  machine.run();
  EXPECT_EQ(outcome_of(machine.run(), "xid"), "skipped/no-permission");
  EXPECT_THAT(journal_requests(), ElementsAre("nvidia.journal-end"));
}

TEST_F(LogSource, AWithdrawnPermissionIsSeenAtOnceIfJournalctlSaysSo) {
  use_journal();
  machine.run();
  machine.journal_is_allowed = false;
  machine.replies["nvidia.journal-2"] = printed(
      "", 0, "Hint: You are currently not seeing messages from other users and the system.");
  EXPECT_EQ(outcome_of(machine.run(), "xid"), "skipped/no-permission");
}

TEST_F(LogSource, OtherwiseItIsSeenWithinAnHourAndThatTimeIsReadAgain) {
  use_journal();
  machine.run();
  machine.journal_is_allowed = false;
  machine.greeting.time += std::chrono::minutes(40);
  machine.run();
  machine.greeting.time += std::chrono::minutes(20);
  EXPECT_EQ(outcome_of(machine.run(), "xid"), "skipped/no-permission");
  machine.journal_is_allowed = true;
  machine.run();
  EXPECT_GT(std::stoi(journal_requests().back().substr(17)), 2 * 3600);
}

TEST_F(LogSource, WhatWasLearnedBeforeTheTimeRanOutIsKept) {
  use_journal();
  const Reply not_run{Reply::Status::kNotRun, 0, "", "The run ended."};
  machine.replies["nvidia.journal-end"] = not_run;
  EXPECT_EQ(outcome_of(machine.run(), "xid"), "unreachable/timeout");
  machine.replies = {{"nvidia.journal-2", not_run}};
  EXPECT_EQ(outcome_of(machine.run(), "xid"), "unreachable/timeout");
  machine.replies.clear();
  machine.log = xid_line(100, 1, "48, DBE");
  EXPECT_EQ(machine.alerts(), raised);
  EXPECT_EQ(journal_requests().size(), 1);
}

TEST_F(LogSource, AJournalThatFailsIsNoLackOfPermission) {
  use_journal();
  machine.run();
  machine.replies["nvidia.journal-2"] = printed("", 137);
  EXPECT_EQ(outcome_of(machine.run(), "xid"), "failed/unreadable");
}

TEST_F(LogSource, AnOldKeyLineFindsWhatItCanAndSaysWhatItCannot) {
  for (const bool uses_journal : {false, true}) {
    if (uses_journal) use_journal();
    use_old_key();
    machine.reboot(1000);
    machine.log = reset_required;
    const Result result = machine.run();
    EXPECT_EQ(result.status, Level::kOk);
    EXPECT_THAT(result.find("xid")->notes, ElementsAre(HasSubstr("gpusonde authorized-key")));
    machine.log += xid_line(300, 1, "48, DBE");
    for (int line = 0; line < 200; ++line) machine.log += xid_line(400, 0, "45, Ch 8");
    EXPECT_EQ(machine.alerts(), raised);
    machine.forget("");
    EXPECT_THAT(machine.alerts(), IsEmpty());
    EXPECT_EQ(journal_requests().size(), uses_journal ? 1 : 0);

    // A new line reads the boot's log again.
    machine.replies.clear();
    EXPECT_THAT(machine.alerts(), ElementsAre("xid host critical"));
    EXPECT_THAT(machine.run().find("xid")->notes, IsEmpty());
  }
}

TEST_F(LogSource, AnOldKeyLinesLogIsReadThoughNvidiaSmiHangs) {
  machine.configure({"collectors=default", "timeout=2"});
  use_old_key();
  machine.run();
  machine.workspace.write("bin/behaviour", "exec sleep 5");
  machine.log = xid_line(50, 1, "119, Timeout");
  EXPECT_EQ(machine.alerts(), raised);
}

}  // namespace
}  // namespace gpusonde::test
