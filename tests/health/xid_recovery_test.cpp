// The driver's own requests in the kernel log: 'Reset required', and Xid 154.
#include "support/machine.hpp"

namespace gpusonde::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string reset_line(double seconds,
                       const std::string& start = "nvAssertOkFailedNoLog: Assertion failed") {
  return fmt::format(
      "[{:12.6f}] NVRM: {}: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062) returned from "
      "status @ kernel_channel.c:2874\n",
      seconds, start);
}

std::string recovery_line(double seconds, int card, const std::string& to,
                          const std::string& from = "None") {
  return xid_line(seconds, card,
                  fmt::format("154, GPU recovery action changed from 0x0 ({}) to 0x{} ({})", from,
                              to == "None" ? 0 : 1, to));
}

std::string xid_alert_on(int card) {
  return "xid " + uuid(card) + " critical";
}

void reset_counters(Machine& machine, size_t card) {
  machine.cards.at(card)["clocks_event_reasons_counters.sw_power_cap"] = "0";
}

TEST(ResetRequired, WithoutACardItIsCriticalOnTheHost) {
  // The driver's own number for a card is not nvidia-smi's.
  for (const char* start : {"nvAssertOkFailedNoLog: Assertion failed",
                            "nvCheckOkFailedNoLog: Check failed", "GPU1 Check failed"}) {
    Machine machine(2);
    machine.log = reset_line(100, start);
    const Result result = machine.run();
    ASSERT_THAT(alerts_of(result), ElementsAre("xid host critical")) << start;
    EXPECT_THAT(result.alerts[0].action, StartsWith("Drain the host"));
    EXPECT_EQ(text_of(result, "xid", "host/reset-required", "events"), "1");
  }
}

TEST(ResetRequired, AnAddressAnXidOrARecoveryActionTellsTheCardInOneHeadline) {
  for (int way = 0; way < 4; ++way) {
    Machine machine(3);
    machine.log = way == 0 ? reset_line(100, "GPU 0000:1b:00.0") : reset_line(100);
    if (way == 1) machine.log += xid_line(101, 1, "119, Timeout");
    if (way == 2) machine.log += recovery_line(101, 1, "GPU Reset Required");
    if (way == 3) machine.cards[1]["gpu_recovery_action"] = "Reset";
    const Result result = machine.run();
    ASSERT_THAT(headlines_of(result), ElementsAre(xid_alert_on(1))) << way;
    EXPECT_THAT(result.alerts[0].action, StartsWith("Stop the card's jobs and reset it"));
  }
}

TEST(ResetRequired, TheOnlyCardIsTheOneUnlessTheDriverHasAnother) {
  Machine single(1);
  single.log = reset_line(100);
  EXPECT_THAT(single.alerts(), ElementsAre(xid_alert_on(0)));

  Machine two(2, {"collectors=gpus,xid"});
  two.cards.pop_back();
  two.log = reset_line(100);
  EXPECT_THAT(two.alerts(), ElementsAre("xid host critical"));
}

TEST(ResetRequired, OtherFailedChecksAndAUsersWordsAreNothing) {
  Machine machine(2);
  machine.log =
      "[1.0] NVRM: nvAssertOkFailedNoLog: Assertion failed: Out of memory [NV_ERR_NO_MEMORY]\n"
      "[2.0] NVRM: nvAssertFailedNoLog: Assertion failed: status != NV_ERR_RESET_REQUIRED @ a.c:1\n"
      "[3.0] audit: name=\"NVRM: Reset required [NV_ERR_RESET_REQUIRED]\"\n"
      "[4.0] NVRM: API mismatch: the client has the version Reset required "
      "[NV_ERR_RESET_REQUIRED], but\n";
  EXPECT_EQ(machine.run().status, Level::kOk);
}

TEST(ResetRequired, ItEndsWithARebootAResetOrForget) {
  for (const int cards : {1, 2}) {
    Machine machine(cards);
    const std::string instance = cards == 1 ? uuid(0) : "host";
    const Strings raised{"xid " + instance + " critical"};
    machine.log = reset_line(100);
    EXPECT_EQ(machine.alerts_after(2), raised);
    EXPECT_TRUE(machine.forget(instance));
    EXPECT_THAT(machine.alerts(), IsEmpty());
    machine.log += reset_line(200);
    EXPECT_EQ(machine.alerts(), raised);
    // The lines go on until the reset.
    machine.log += reset_line(300);
    reset_counters(machine, 0);
    EXPECT_EQ(machine.alerts_after(2), cards == 1 ? Strings() : raised) << "it may be the other's";
    machine.log = reset_line(400);
    EXPECT_EQ(machine.alerts(), raised);
    machine.log = "";
    machine.reboot(1000);
    EXPECT_THAT(machine.alerts(), IsEmpty());
  }
}

TEST(ResetRequired, OnceTiedItEndsWithTheResetOfThatCardAlone) {
  Machine machine(2);
  machine.log = xid_line(99, 1, "119, Timeout") + reset_line(100);
  machine.run();
  reset_counters(machine, 0);
  EXPECT_THAT(machine.alerts(), ElementsAre(xid_alert_on(1)));
  reset_counters(machine, 1);
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(FailedRemap, OutlastsTheResetOfItsCard) {
  Machine machine(1);
  machine.log = xid_line(99, 0, "64, Row Remapper Error");
  machine.run();
  reset_counters(machine, 0);
  EXPECT_THAT(machine.alerts_after(2), ElementsAre(xid_alert_on(0)));
}

TEST(ResetRequired, ItsFloodDoesNotHideTheXidThatBeganIt) {
  Machine machine(2);
  machine.log = xid_line(1, 1, "120, GSP task exception");
  for (int line = 0; line < 3000; ++line) machine.log += reset_line(10 + line);
  EXPECT_THAT(machine.alerts(), ElementsAre(xid_alert_on(1)));
}

TEST(RecoveryXid, EachActionIsCriticalWithItsOwnAdviceUntilItGoesBackToNone) {
  for (const auto& [action, advice] :
       Fields{{"Node Reboot Required", "Drain the host and reboot"},
              {"GPU Reset Required", "Stop the card's jobs and reset"},
              {"Drain and Reset", "Stop the card's jobs and reset"},
              {"Drain P2P", "Stop the jobs that use this card"},
              {"Recover IMEX Domain", "Check that nvidia-imex"},
              {"Something New", "Stop the card's jobs, and do"}}) {
    Machine machine(2);
    machine.set_all("gpu_recovery_action", "[N/A]");
    machine.log = recovery_line(100, 1, action);
    const Result result = machine.run();
    ASSERT_THAT(alerts_of(result), ElementsAre(xid_alert_on(1))) << action;
    EXPECT_THAT(result.alerts[0].action, StartsWith(advice));
    EXPECT_EQ(result.alerts[0].action.find("reset") != std::string::npos,
              advice.ends_with("reset"));
    machine.log += recovery_line(100.5, 1, "None", action);
    EXPECT_EQ(machine.run().status, Level::kOk) << action;
  }
}

TEST(RecoveryXid, TheFieldEndsOnlyWhatTheDriverWithdrawsInSilence) {
  for (const auto& [action, level] :
       {std::pair("Drain P2P", Level::kOk), std::pair("Recover IMEX Domain", Level::kOk),
        std::pair("GPU Reset Required", Level::kCritical),
        std::pair("Node Reboot Required", Level::kCritical)}) {
    Machine machine(1);
    machine.log = recovery_line(100, 0, action);
    EXPECT_EQ(machine.run().status, level) << action;
    machine.forget("");
    EXPECT_EQ(machine.run().status, Level::kOk) << action;
  }
}

TEST(RecoveryXid, ARebootThatIsAskedOfAllCardsIsOneHeadline) {
  Machine machine(4);
  machine.set_all("gpu_recovery_action", "Reboot");
  for (int card = 0; card < 4; ++card)
    machine.log += recovery_line(100, card, "Node Reboot Required");
  const Result result = machine.run();
  EXPECT_EQ(result.alerts.size(), 8);
  EXPECT_THAT(headlines_of(result), ElementsAre(StartsWith("xid GPU-")));
}

TEST(RecoveryXid, TheCardAtFaultIsTheHeadlineOfItsHealthySiblings) {
  Machine machine(4);
  machine.set_all("gpu_recovery_action", "Reboot");
  machine.log = xid_line(100, 2, "119, Timeout");
  for (int card = 0; card < 4; ++card)
    machine.log += recovery_line(101, card, "Node Reboot Required");
  const Result result = machine.run();
  ASSERT_THAT(headlines_of(result), ElementsAre(xid_alert_on(2)));
  EXPECT_THAT(result.alerts[0].action, StartsWith("Drain the host and reboot it"));
  EXPECT_THAT(alerts_of(result), testing::Contains("xid-sibling " + uuid(0) + " critical folded"));
  machine.log = "";
  machine.set_all("gpu_recovery_action", "None");
  machine.dmesg_is_allowed = false;
  machine.reboot(1000);
  EXPECT_THAT(machine.alerts(), IsEmpty());
}

TEST(RecoveryXid, AnotherCardsOldFaultDoesNotExplainARequest) {
  Machine machine(2);
  machine.log = xid_line(100, 0, "48, DBE") + recovery_line(5000, 1, "GPU Reset Required");
  EXPECT_THAT(headlines_of(machine.run()), ElementsAre(xid_alert_on(0), xid_alert_on(1)));
}

}  // namespace
}  // namespace gpusonde::test
