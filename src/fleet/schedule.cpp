#include "fleet/schedule.hpp"

#include <algorithm>
#include <utility>

#include "fleet/backoff.hpp"
#include "fleet/opening.hpp"
#include "fleet/slots.hpp"
#include "probe/forget.hpp"
#include "watch/judge.hpp"

namespace gpusonde {
namespace {

constexpr size_t kServerDescriptors = 700;  // For HTTP clients, files and receivers.
constexpr Seconds kBetweenFirstLogins{0.002};

bool is_same_login(SshTarget one, SshTarget other) {
  const auto first = std::exchange(one.jump, nullptr);
  const auto second = std::exchange(other.jump, nullptr);
  return one == other && (first && second ? is_same_login(*first, *second) : first == second);
}

// The runner on the target is made for the collectors, so those count too.
bool can_keep_connection(const ProbeSettings& one, const ProbeSettings& other) {
  const auto is_same = [](const CollectorPlan& a, const CollectorPlan& b) {
    return a.manifest == b.manifest;
  };
  return one.timeout == other.timeout && one.target.protocol == other.target.protocol &&
         one.target.transcript_file == other.target.transcript_file &&
         one.target.search_path == other.target.search_path &&
         is_same_login(one.target.ssh, other.target.ssh) &&
         std::equal(one.collectors->begin(), one.collectors->end(), other.collectors->begin(),
                    other.collectors->end(), is_same);
}

}  // namespace

struct Schedule::Member {
  Member(std::string own_name, EventLoop& loop)
      : name(std::move(own_name)), slot(loop), retry(loop) {}

  std::string name;
  std::unique_ptr<Probe> probe;
  std::optional<Admission::Ticket> ticket;
  double place = 0;  // In the interval, from 0 to 1.
  Timer slot;
  Timer retry;
  ProbeState state;
  std::shared_ptr<const ProbeState> stored;
  std::shared_ptr<const Result> last;

  bool is_busy = false;
  unsigned quick_retries = 0;
  unsigned failures = 0;
  Deadline resting_until;
  uint64_t skipped = 0;

  // What has to wait for the end of a run.
  bool is_wanted = true;
  std::unique_ptr<Probe> successor;
  bool keeps_connection = false;
  std::vector<std::string> to_forget;
};

Schedule::Schedule(Engine& engine) : engine_(engine) {
  merge_freed_memory_at_once();
}

Schedule::~Schedule() = default;

void Schedule::apply(std::vector<ProbeSettings> probes,
                     const std::function<ProbeState(const std::string& host)>& stored_state) {
  const auto errors = complete_targets(engine_, probes);
  if (!errors.empty())
    throw UserError("For " + probes[errors.begin()->first].target.host + ": " +
                    errors.begin()->second);
  const size_t room = room_for_logins(probes, true, kServerDescriptors);
  const std::vector<std::string> names = names_of(probes);
  std::vector<std::unique_ptr<Probe>> opened;
  opened.reserve(probes.size());
  for (ProbeSettings& settings : probes) opened.push_back(engine_.open(std::move(settings)));

  if (!admission_) admission_.emplace(room);
  for (auto& [name, member] : members_) member->is_wanted = false;
  order_.clear();
  Seconds ramp{0};
  for (size_t i = 0; i < names.size(); ++i) {
    std::unique_ptr<Member>& member = members_[names[i]];
    if (member && member->is_wanted) continue;  // One login, written in two ways.
    if (!member) {
      member = std::make_unique<Member>(names[i], engine_.loop());
      member->state = stored_state(names[i]);
      member->stored = std::make_shared<const ProbeState>(member->state);
    }
    member->is_wanted = true;
    member->place = static_cast<double>(i) / static_cast<double>(names.size());
    member->keeps_connection =
        member->probe && can_keep_connection(member->probe->settings(), opened[i]->settings());
    member->successor = std::move(opened[i]);
    order_.push_back(member.get());
    if (member->is_busy) continue;
    take_over(*member);
    if (member->probe->is_connected()) {
      await_slot(*member);
    } else {
      member->slot.at(deadline_in(ramp += kBetweenFirstLogins), [this, own = member.get()] {
        if (!own->is_busy) start(*own);
      });
    }
  }
  std::erase_if(members_, [](const auto& entry) {
    return !entry.second->is_wanted && !entry.second->is_busy;
  });
}

void Schedule::take_over(Member& member) {
  std::unique_ptr<Probe> successor = std::move(member.successor);
  member.last = nullptr;
  for (const CollectorPlan& plan : *successor->settings().collectors) {
    const auto kept = member.state.collectors.find(plan.manifest->name);
    if (kept != member.state.collectors.end()) carry_over(plan.watches, kept->second.watches);
  }
  member.resting_until = {};  // The reload may be the fix.
  if (member.keeps_connection) return member.probe->replace_settings(successor->settings());
  member.probe = std::move(successor);
  member.ticket.emplace(admission_.value(), engine_.loop(), member.probe->settings().target.ssh);
}

std::vector<Schedule::Host> Schedule::hosts() const {
  std::vector<Host> all;
  all.reserve(order_.size());
  for (const Member* member : order_)
    all.push_back(
        {member->name, &(member->successor ? member->successor : member->probe)->settings()});
  return all;
}

void Schedule::await_slot(Member& member) {
  const ProbeSettings& settings = member.probe->settings();
  const Seconds clock = settings.is_aligned
                            ? Seconds(std::chrono::system_clock::now().time_since_epoch())
                            : Seconds(now().time_since_epoch());
  const Seconds phase = settings.is_aligned ? settings.offset : member.place * settings.interval;
  // The wall clock may be a little behind the timer, which must not give one slot twice.
  const Deadline due =
      deadline_in(until_next_slot(clock, settings.interval, phase, settings.interval / 20));
  member.slot.at(due, [this, &member, due] { on_slot(member, due); });
}

void Schedule::on_slot(Member& member, Deadline due) {
  member.skipped += static_cast<uint64_t>((now() - due) / member.probe->settings().interval);
  await_slot(member);
  if (member.is_busy) {
    ++member.skipped;
  } else if (now() >= member.resting_until) {
    start(member);
  }
}

void Schedule::start(Member& member) {
  member.is_busy = true;
  const Task run = [this, &member] {
    member.probe->run(
        std::move(member.state), deadline_in(member.probe->settings().timeout),
        [this, &member](Result result, ProbeState state) {
          member.state = std::move(state);
          finish(member, std::move(result));
        },
        member.last);
  };
  if (member.probe->is_connected()) return run();
  member.ticket->request(run);
}

void Schedule::finish(Member& member, Result result) {
  member.ticket->give_back();
  if (const auto pause = pause_if_shed(result, member.quick_retries, chance())) {
    return member.retry.at(deadline_in(*pause), [this, &member] { start(member); });
  }
  member.is_busy = false;
  if (!member.is_wanted) return static_cast<void>(members_.erase(std::string(member.name)));

  const ProbeSettings& settings = member.probe->settings();
  const Failure* failure = login_failure(result);
  member.failures = failure == nullptr ? 0 : member.failures + 1;
  if (failure != nullptr) {
    member.resting_until = deadline_in(
        backoff(*failure, member.failures, settings.interval, chance()) - 1.5 * settings.interval);
  }
  name_result(result, member.name, member.probe->settings().target);
  const bool has_slot = member.last != nullptr;
  member.last = std::make_shared<const Result>(std::move(result));
  const bool has_changed = *member.stored != member.state;
  if (has_changed) member.stored = std::make_shared<const ProbeState>(member.state);
  on_run({settings, member.last, has_changed ? member.stored : nullptr,
          std::exchange(member.skipped, 0)});

  const bool is_replaced = member.successor != nullptr;
  if (is_replaced) take_over(member);
  if (is_replaced || !has_slot) await_slot(member);
  for (const std::string& instance : std::exchange(member.to_forget, {}))
    forget(member.name, instance);
}

std::optional<std::vector<std::string>> Schedule::forget(const std::string& host,
                                                         const std::string& instance) {
  const auto found = members_.find(host);
  if (found == members_.end() || !found->second->is_wanted) return std::nullopt;
  Member& member = *found->second;
  ProbeState state = member.is_busy ? *member.stored : member.state;
  const std::string whole = instance_named(state, instance);
  const std::set<std::string> watches = raised_watches(state, whole);
  if (!gpusonde::forget(engine_.plugins(), state, whole) && !whole.empty()) return std::nullopt;
  if (member.is_busy) {
    member.to_forget.push_back(whole);
  } else {
    member.state = std::move(state);
    member.last = nullptr;
    start(member);
  }
  return std::vector<std::string>(watches.begin(), watches.end());
}

}  // namespace gpusonde
