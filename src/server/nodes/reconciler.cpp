#include "server/nodes/reconciler.hpp"

#include <utility>

#include "base/log/log.hpp"
#include "base/text.hpp"
#include "output/formats/statements.hpp"

namespace gpusonde::nodes {
namespace {

// A node that waits for a person, or that has a job when a routine test is due, is looked at less.
constexpr double kLongWait = 6;

}  // namespace

Reconciler::Reconciler(EventLoop& loop, store::StateStore& state,
                       std::function<Entry*(const std::string&)> find,
                       std::function<void(Entry&, bool)> changed)
    : state_(state), find_(std::move(find)), changed_(std::move(changed)), errands_(loop) {}

void Reconciler::use(std::shared_ptr<Scheduler> scheduler, const SchedulerSettings& settings) {
  const auto powers = [](const SchedulerSettings& one) {
    return std::tie(one.kind, one.acts, one.evicts, one.annotates);
  };
  if (powers(settings) != powers(settings_))
    *std::exchange(is_current_, std::make_shared<std::atomic<bool>>(true)) = false;
  scheduler_ = std::move(scheduler);
  settings_ = settings;
}

Wish Reconciler::wish_of(const Node& node) const {
  if (!settings_.acts || !node.may_be_drained) return {};
  if (!node.is_out()) return {Wish::Place::kIn, "", {}};
  return {Wish::Place::kOut, as_reason(node.reason), settings_.evicts ? node.eviction : Eviction()};
}

void Reconciler::attend(Entry& entry, bool needs_look) {
  const Node& node = entry.node;
  if (entry.is_asking || (!needs_look && !node.is_out() && !node.may_be_drained)) return;
  Wish wish = wish_of(node);
  const bool is_urgent = wish != entry.wish;
  const bool waits_long = entry.trouble.empty() && entry.forbidden_pods.empty() &&
                          (node.state == NodeState::kNeedsRepair || node.is_held ||
                           (node.state == NodeState::kInService && !node.is_test_wanted));
  const bool is_due = entry.looked == Deadline() ||
                      now() - entry.looked >= settings_.interval * (waits_long ? kLongWait : 1);
  if (!is_urgent && !is_due) return;

  entry.is_asking = true;
  entry.wish = wish;
  if (is_urgent) entry.standing.reset();
  const auto settled = std::make_shared<Settled>();
  const Task add =
      errands_.adder({[scheduler = scheduler_, is_current = is_current_, name = entry.node_name,
                       wish, was_drained = node.is_drained, settled] {
                        if (*is_current) settle(*scheduler, name, wish, was_drained, *settled);
                      },
                      [this, is_current = is_current_, host = entry.host, name = entry.node_name,
                       wish, settled](const std::string& error) {
                        Entry* found = find_(host);
                        if (found == nullptr) return;
                        found->is_asking = false;
                        if (*is_current && found->node_name == name)
                          take(*found, wish, *settled, error);
                      },
                      is_urgent || (wish.place == Wish::Place::kOut && !node.is_drained)});
  // A drain that a crash has made gpusonde forget would never be lifted.
  is_urgent ? state_.put({}, add) : add();
}

void Reconciler::note_settled(Node& node, const Wish& wish, const Settled& settled,
                              bool has_failed) const {
  const auto step = [&](const char* name, const std::string& why) {
    if (settings_.kind != SchedulerKind::kNone) node.add_step(wall_time(), name, kByServer, why);
  };
  const Standing::Mark mark = settled.standing.mark;
  if (wish.place == Wish::Place::kIn && !has_failed) {
    if (std::exchange(node.is_drained, false) && mark == Standing::Mark::kNone) step("resumed", "");
    node.may_be_drained = node.is_out();
  }
  if (wish.place != Wish::Place::kOut) return;
  const bool is_ours = settled.has_drained || mark == Standing::Mark::kOurs;
  if (is_ours && (settled.has_drained || !node.is_drained)) {
    step("drained", node.is_drained ? "Drained again, since someone resumed it in the scheduler."
                                    : wish.reason);
    if (settings_.evicts) node.eviction.spares_after = wall_time();
  }
  if (is_ours || !has_failed) node.is_drained = is_ours;
  if (mark == Standing::Mark::kForeign &&
      (node.steps.empty() || node.steps.back().name != "left-alone"))
    step("left-alone", "Someone else has taken it out: " + settled.standing.foreign_reason);
  if (!settled.evicted.pods.empty())
    step("evicted", shortened(joined(settled.evicted.pods, ", "), 600));
}

void Reconciler::take(Entry& entry, const Wish& wish, const Settled& settled,
                      const std::string& error) {
  const bool has_failed = !error.empty();
  if (has_failed && error != entry.trouble) log::warning(entry.host + ": " + error);
  entry.trouble = error;
  entry.failures = has_failed ? entry.failures + 1 : 0;
  entry.looked = now();
  entry.standing = has_failed ? std::nullopt : std::optional(settled.standing);
  if (!has_failed) entry.forbidden_pods = settled.evicted.forbidden;
  const auto marks = [&node = entry.node] {
    return std::tuple(node.may_be_drained, node.is_drained, node.step_count());
  };
  const auto before = marks();
  note_settled(entry.node, wish, settled, has_failed);
  changed_(entry, marks() != before);
}

void Reconciler::attend_pods(Entry& entry) {
  if (entry.pods.empty()) entry.pod_failures = 0;
  if (entry.is_naming || entry.pods.empty() || entry.pods == entry.asked_pods) return;
  entry.is_naming = true;
  const auto names = std::make_shared<PodNames>();
  errands_.adder({[scheduler = scheduler_, is_current = is_current_, name = entry.node_name,
                   pods = entry.pods, names, annotates = settings_.annotates && settings_.acts] {
                    scheduler->name_pods(name, pods, annotates && *is_current, *names);
                  },
                  [this, is_current = is_current_, host = entry.host, pods = entry.pods,
                   names](const std::string& error) {
                    Entry* found = find_(host);
                    if (found == nullptr) return;
                    found->is_naming = false;
                    found->pod_trouble = error;
                    found->pod_failures = error.empty() ? 0 : found->pod_failures + 1;
                    // Otherwise the host's next result asks again.
                    if (error.empty() && *is_current) found->asked_pods = pods;
                    if (!names->empty())
                      found->has_new_names = std::exchange(found->pod_names, *names) != *names;
                    changed_(*found, false);
                  }})();
}

void Reconciler::ping() {
  if (!ping_due_ || now() < *ping_due_) return;
  ping_due_.reset();
  errands_.adder({[scheduler = scheduler_] { scheduler->ping(); },
                  [this](const std::string& error) {
                    ping_due_ = deadline_in(settings_.interval);
                    failures_ = error.empty() ? 0 : failures_ + 1;
                    trouble_ = error;
                  }})();
}

}  // namespace gpusonde::nodes
