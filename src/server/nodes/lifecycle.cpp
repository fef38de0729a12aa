#include "server/nodes/lifecycle.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/diag/surroundings.hpp"
#include "model/devices.hpp"

namespace gpusonde::nodes {
namespace {

constexpr std::chrono::days kWeek{7};
constexpr size_t kQuarantinesUntilRepair = 3;
constexpr size_t kKeptSteps = 12;

void enter(Node& node, NodeState state, const Situation& situation, const std::string& by,
           const std::string& why) {
  const bool was_out = node.is_out();
  node.state = state;
  node.since = situation.now;
  node.by = by;
  node.reason = why;
  node.is_routine = node.is_unproved = node.is_test_wanted = false;
  node.owed_repair.clear();
  node.retry_at = {};
  node.add_step(situation.now, node.is_out() ? std::string(name_of(state)) : "released", by, why);
  if (!node.is_out()) {
    node.is_held = false;
    node.failed_tests.clear();
    node.eviction = {};
  } else if (!was_out) {
    // A resume that was not confirmed may have worked.
    if (situation.settings.acts) node.is_drained = false;
    if (!situation.settings.acts && situation.settings.kind != SchedulerKind::kNone)
      node.add_step(situation.now, "would-drain", kByServer, "scheduler:act is off.");
  }
}

void take_out(Node& node, const Situation& situation) {
  if (!node.owed_repair.empty())
    return enter(node, NodeState::kNeedsRepair, situation, kByServer,
                 std::string(node.owed_repair));
  std::erase_if(node.quarantines, [&](Time time) { return situation.now - time >= kWeek; });
  node.quarantines.push_back(situation.now);
  const bool is_repeated = node.quarantines.size() >= kQuarantinesUntilRepair;
  enter(node, is_repeated ? NodeState::kNeedsRepair : NodeState::kQuarantined, situation, kByServer,
        (is_repeated ? "For the third time in a week: " : "") + situation.health.fault);
}

bool quarantines(const Alert& alert, const Result& result, const SchedulerSettings& settings) {
  if (!settings.watches.empty())
    return alert.level >= Level::kWarning && std::ranges::count(settings.watches, alert.watch) > 0;
  const Watch* watch = watch_of(result, alert);
  return alert.level == Level::kCritical && (watch == nullptr || !watch->is_about_use);
}

void add_eviction(const Alert& alert, const Result& result, Eviction& eviction) {
  // What the driver calls lost, or wants rebooted, no reset of one card cures.
  if (alert.drains_host || alert.is_of_gone_device() || alert.subject.device().empty())
    eviction.is_of_all = true;
  for (const auto& [pod, cards] : cards_by_pod(result)) {
    if (cards.contains(alert.subject.device())) eviction.pods.insert(pod);
  }
}

// The driver test has not been proved on real cards, so its word alone takes no host out.
bool condemns(const HostReport& report) {
  return std::ranges::any_of(report.tests, [](const TestResult& test) {
    return test.outcome == TestOutcome::kFail && test.name != kDriverTest;
  });
}

void note_outcomes(const HostReport& report, std::set<std::string>& failed_tests) {
  for (const TestResult& test : report.tests) {
    if (test.outcome == TestOutcome::kPass) failed_tests.erase(test.name);
    if (test.outcome == TestOutcome::kFail && test.name != kDriverTest && test.name != kWatchesTest)
      failed_tests.insert(test.name);
  }
}

void leave_testing(Node& node, const char* step, const std::string& why, Time now) {
  node.state =
      std::exchange(node.is_routine, false) ? NodeState::kInService : NodeState::kQuarantined;
  node.add_step(now, step, kByServer, why);
}

bool is_due_out(const Node& node, const Health& health) {
  return !node.is_out() && (!health.fault.empty() || !node.owed_repair.empty());
}

std::string host_awaited(const Health& health) {
  if (health.has_fault()) return "the end of its alert";
  if (!health.is_judged) return "a run that checks it whole";
  return health.use.empty() ? "" : "its cards: " + health.use;
}

}  // namespace

void Node::add_step(Time now, std::string name, std::string by_whom, std::string why) {
  steps.push_back(
      {step_count() + 1, now, std::move(name), state, std::move(by_whom), std::move(why)});
  if (steps.size() > kKeptSteps) steps.erase(steps.begin());
}

Health health_of(const Result& result, const SchedulerSettings& settings) {
  Health health;
  health.is_known = true;
  health.is_judged = trouble_in(result).empty();
  for (const Alert& alert : result.alerts) {
    if (!quarantines(alert, result, settings)) continue;
    if (health.alert.empty()) health.alert = alert.watch;
    if (alert.stale) continue;
    if (health.fault.empty()) health.fault = alert.watch + ": " + alert.message;
    add_eviction(alert, result, health.eviction);
  }
  health.is_reserved = std::ranges::any_of(result.bookings, [&](const Booking& booking) {
    return booking.from < result.time + std::chrono::hours(1);
  });
  if (settings.acts) health.use = diag::use_in(result);
  return health;
}

bool advance(Node& node, const Situation& situation, const std::function<bool()>& breaker_admits) {
  const auto& [settings, health, standing, now] = situation;
  bool has_changed = false;
  if (is_due_out(node, health) && breaker_admits()) {
    take_out(node, situation);
    has_changed = true;
  }
  if (!node.is_out()) return has_changed;

  if (settings.evicts) {
    const Eviction before = node.eviction;
    node.eviction.is_of_all = before.is_of_all || health.eviction.is_of_all;
    node.eviction.pods.insert(health.eviction.pods.begin(), health.eviction.pods.end());
    has_changed = has_changed || node.eviction != before;
  }
  if (settings.acts) return !std::exchange(node.may_be_drained, true) || has_changed;
  // Without acting, nothing can prove the node. One that was really drained before stays out.
  if (node.state != NodeState::kQuarantined || node.is_held || node.may_be_drained ||
      !host_awaited(health).empty())
    return has_changed;
  enter(node, NodeState::kInService, situation, kByServer,
        "No alert stands. With scheduler:act it would be tested first.");
  return true;
}

std::string awaited_by(const Node& node, const Situation& situation) {
  const auto& [settings, health, standing, now] = situation;
  if (is_due_out(node, health)) return "a reset of the breaker";
  if (node.is_test_wanted && node.state == NodeState::kInService)
    return "a time without jobs, reservations or alerts, for its retest";
  if (!node.is_out())
    return node.is_drained && !settings.acts ? "scheduler:act, since it is still drained" : "";
  if (node.state == NodeState::kTesting) return {};
  if (node.state == NodeState::kNeedsRepair || node.is_held)
    return "'gpusonde node retest' or 'release'";
  if (health.has_fault() || !health.is_judged) return host_awaited(health);
  if (!settings.acts) return "scheduler:act";
  if (standing && standing->mark == Standing::Mark::kForeign)
    return "someone else, who has taken it out: " + standing->foreign_reason;
  if (!standing || standing->mark != Standing::Mark::kOurs) return "the scheduler's answer";
  if (standing->jobs > 0) return "the end of " + counted(standing->jobs, "job");
  if (!health.use.empty()) return host_awaited(health);
  if (now >= node.retry_at) return {};
  return "another try at " + format_time(node.retry_at) +
         (node.is_unproved && node.report ? ". " + node.report->summary() : "");
}

TestDue test_due(const Node& node, const Situation& situation) {
  const auto& [settings, health, standing, now] = situation;
  if (node.state == NodeState::kQuarantined)
    return awaited_by(node, situation).empty() ? TestDue::kRetest : TestDue::kNone;
  if (node.state != NodeState::kInService || !settings.acts || node.may_be_drained ||
      now < node.retry_at || (!node.owed_repair.empty() && !node.is_test_wanted) ||
      health.has_fault() || !health.is_judged || !health.use.empty() || health.is_reserved)
    return TestDue::kNone;
  const auto is_due = [moment = now](Time last, Seconds every) {
    return every > Seconds() && moment - last >= every;
  };
  if (node.is_test_wanted || is_due(node.tested, settings.test_every)) return TestDue::kRoutine;
  return is_due(node.paired, settings.test_pairs_every) ? TestDue::kPairs : TestDue::kNone;
}

void begin_test(Node& node, TestDue due, Time now) {
  node.state = NodeState::kTesting;
  node.is_routine = due != TestDue::kRetest;
  const char* why = due == TestDue::kPairs ? "In a pair, by the schedule." : "By the schedule.";
  if (node.is_test_wanted) why = "As was asked for.";
  node.add_step(now, "testing", kByServer, node.is_routine ? why : "It has no alert and no job.");
}

void end_test(Node& node, TestDue due, HostReport report, const Situation& situation) {
  const auto& [settings, health, standing, now] = situation;
  const std::string summary = report.summary();
  const bool has_passed = report.status() == Level::kOk;
  const bool is_condemned = condemns(report);
  const bool was_stopped = report.was_stopped;
  // A routine test that has found nothing to do is no reason to tell anyone.
  const bool has_trouble = std::ranges::any_of(
      report.tests, [](const TestResult& test) { return test.outcome >= TestOutcome::kError; });
  note_outcomes(report, node.failed_tests);
  // The speeds of a host alone are those that others are compared with.
  if (due != TestDue::kPairs || (has_trouble && !was_stopped)) node.report = std::move(report);
  if (node.is_routine && !was_stopped) (due == TestDue::kPairs ? node.paired : node.tested) = now;
  if (!node.is_routine && is_condemned)
    return enter(node, NodeState::kNeedsRepair, situation, kByServer, summary);
  if (!node.is_routine && has_passed && !node.failed_tests.empty()) {
    return enter(node, NodeState::kNeedsRepair, situation, kByServer,
                 summary + " But the tests that it had failed were not run again: " +
                     joined({node.failed_tests.begin(), node.failed_tests.end()}, ", ") +
                     ". Run that with 'gpusonde diag', and then 'gpusonde node release'.");
  }
  if (!node.is_routine && has_passed && !health.has_fault()) {
    node.tested = now;
    return enter(node, NodeState::kInService, situation, kByServer, summary);
  }

  node.is_unproved =
      !has_passed && !is_condemned && !was_stopped && (has_trouble || !node.is_routine);
  if (!node.is_routine || was_stopped)
    node.retry_at = now + std::chrono::ceil<std::chrono::seconds>(settings.retry_after);
  if (is_condemned || (has_passed && node.failed_tests.empty()))
    node.owed_repair = is_condemned ? summary : "";
  node.is_test_wanted = node.is_test_wanted && was_stopped;
  const char* name = has_passed ? "passed" : "unproved";
  leave_testing(node, is_condemned ? "failed" : name, summary, now);
}

void abandon_test(Node& node, const std::string& why, Time now) {
  leave_testing(node, "interrupted", why, now);
}

void hold_until_proved(Node& node, const Situation& situation) {
  enter(node, NodeState::kQuarantined, situation, kByServer,
        "The host is new, and has to pass its tests first.");
}

void obey(Node& node, const Order& order, const Situation& situation) {
  const auto& [settings, health, standing, now] = situation;
  switch (order.action) {
    case Order::Action::kQuarantine:
      enter(node, NodeState::kQuarantined, situation, order.by, order.reason);
      node.is_held = true;
      return;
    case Order::Action::kRetest:
      if (!settings.acts)
        throw UserError("Tests load the cards, so they need act = true in [scheduler].");
      if (node.state == NodeState::kTesting) return;
      node.is_test_wanted = !node.is_out();
      if (node.is_out()) node.state = NodeState::kQuarantined;
      node.is_held = false;
      node.retry_at = {};
      return node.add_step(now, "retest", order.by, order.reason);
    case Order::Action::kRelease:
      if (!health.is_known)
        throw UserError("No run has ended since the server's start. Try again soon.");
      if (health.has_fault()) {
        throw UserError("Its alert " + in_quotes(health.alert) + " still stands. " +
                        (health.fault.empty()
                             ? "The alert can end only when the cards can be read again. 'gpusonde "
                               "doctor' shows why they cannot."
                             : "Fix its cause, or accept it with 'gpusonde forget'."));
      }
      node.owed_repair.clear();
      node.failed_tests.clear();
      node.is_unproved = false;
      node.quarantines.clear();
      if (node.is_out()) enter(node, NodeState::kInService, situation, order.by, order.reason);
      return;
  }
}

}  // namespace gpusonde::nodes
