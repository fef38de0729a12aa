#include "engine/poller/poller.hpp"

#include <algorithm>
#include <utility>

#include "engine/poller/backoff.hpp"
#include "engine/poller/opening.hpp"
#include "engine/poller/slots.hpp"
#include "engine/probe/forget.hpp"
#include "engine/watch/judge.hpp"

namespace gpusonde {
namespace {

constexpr Seconds kBetweenFirstLogins{0.002};
constexpr Seconds kLongestUnsaved{3600};  // For a minor change of a memo.
constexpr size_t kSweepBatch = 16;
// With this many hosts on kept connections, waking for each packet costs more than a short delay
// does.
constexpr size_t kManyHosts = 1000;
constexpr Seconds kGathering{0.002};

Deadline later(Deadline moment, Seconds by) {
  return moment + std::chrono::duration_cast<Deadline::duration>(by);
}

std::shared_ptr<const ProbeState> at_rest(ProbeState state, bool lasts) {
  if (lasts) pack_long_memos(state);
  return std::make_shared<const ProbeState>(std::move(state));
}

}  // namespace

struct Poller::Member {
  Member(std::string own_name, EventLoop& loop)
      : name(std::move(own_name)), next(loop), retry(loop) {}

  const ProbeSettings& newest_settings() const {
    return (successor ? successor : probe)->settings();
  }

  std::string name;
  std::unique_ptr<Probe> probe;
  std::optional<Admission::Ticket> ticket;
  std::shared_ptr<const ProbeState> state;  // Null until it is loaded.
  Deadline minor_changes_due;
  std::shared_ptr<const Result> last;
  bool is_last_reusable = false;  // For the collectors that are not due.

  double place = 0;  // In the interval, from 0 to 1.
  Timer next;
  std::optional<Deadline> due;  // Of `next`.
  Timer retry;
  Deadline resting_until;
  Deadline expected_by;  // The end of its next run. It does not depend on any timer.
  uint64_t skipped = 0;
  unsigned quick_retries = 0;
  unsigned failures = 0;
  bool is_in_sweep = false;
  bool is_busy = false;  // From asking for admission to the end of the run.

  // What has to wait for the end of a run.
  bool is_wanted = true;
  bool is_outdated = false;  // The run began before a `forget`.
  std::unique_ptr<Probe> successor;
  bool keeps_connection = false;
};

Poller::Poller(Engine& engine, StateStorage& storage, Options options)
    : engine_(engine), storage_(storage), options_(options), sweeping_(engine.loop()) {}

Poller::~Poller() = default;

std::vector<std::unique_ptr<Probe>> Poller::open_all(std::vector<ProbeSettings>& probes,
                                                     const std::map<size_t, std::string>& errors) {
  if (options_.refuses_bad_hosts && !errors.empty())
    throw UserError("For " + probes[errors.begin()->first].target.host + ": " +
                    errors.begin()->second);
  std::vector<std::unique_ptr<Probe>> opened;
  opened.reserve(probes.size());
  for (size_t i = 0; i < probes.size(); ++i) {
    try {
      if (errors.contains(i)) throw UserError(errors.at(i));
      opened.push_back(engine_.open(probes[i]));
    } catch (const UserError& error) {
      if (options_.refuses_bad_hosts) throw;
      opened.push_back(engine_.open_failed(
          probes[i],
          Problem::from_text(Outcome::kMisconfigured, Reason::kBadSettings, error.what())));
    }
    probes[i] = {};
  }
  return opened;
}

void Poller::set_hosts(std::vector<ProbeSettings> probes) {
  const auto errors = complete_targets(engine_, probes);
  const size_t room =
      room_for_logins(probes, options_.keeps_connections, options_.spare_descriptors);
  const std::vector<std::string> names = names_of(probes);
  std::vector<std::unique_ptr<Probe>> opened = open_all(probes, errors);
  std::vector<PolledHost> hosts;
  for (size_t i = 0; i < names.size(); ++i) hosts.push_back({names[i], &opened[i]->settings()});
  storage_.expect(hosts);

  if (!admission_) admission_.emplace(room);
  const bool keeps_many = options_.keeps_connections && names.size() >= kManyHosts;
  engine_.loop().gather_for(keeps_many ? kGathering : Seconds());
  for (auto& [name, member] : members_) member->is_wanted = false;
  order_.clear();
  Seconds ramp{0};
  for (size_t i = 0; i < names.size(); ++i) {
    std::unique_ptr<Member>& member = members_[names[i]];
    if (member && member->is_wanted) continue;  // One login, written in two ways.
    if (!member) member = std::make_unique<Member>(names[i], engine_.loop());
    member->is_wanted = true;
    member->place = static_cast<double>(i) / static_cast<double>(names.size());
    member->keeps_connection =
        member->probe && can_keep_connection(member->probe->settings(), opened[i]->settings());
    member->successor = std::move(opened[i]);
    order_.push_back(member.get());
    if (member->is_busy) continue;
    take_over(*member);
    if (options_.pacing != Pacing::kInSlots || (member->due && member->probe->is_connected()))
      continue;
    const Deadline login = deadline_in(ramp += kBetweenFirstLogins);
    if (!member->due || login < *member->due) arm(*member, login, false);
    if (member->expected_by == Deadline())
      member->expected_by = later(login, member->probe->settings().result_life());
  }
  std::erase_if(members_, [](const auto& entry) {
    return !entry.second->is_wanted && !entry.second->is_busy;
  });
}

void Poller::take_over(Member& member) {
  std::unique_ptr<Probe> successor = std::move(member.successor);
  const ProbeSettings& settings = successor->settings();
  const bool has_new_slots = member.probe && !has_same_slots(member.probe->settings(), settings);
  member.is_last_reusable = false;
  member.resting_until = {};  // The reload may be the fix.
  if (member.keeps_connection) {
    member.probe->replace_settings(settings);
  } else {
    member.probe = std::move(successor);
    if (options_.keeps_connections) member.probe->expect_many_runs();
    member.ticket.emplace(admission_.value(), engine_.loop(), member.probe->settings().target.ssh);
  }
  if (options_.pacing != Pacing::kInSlots) return;
  ProbeState state = *state_of(member);
  for (const CollectorPlan& plan : *member.probe->settings().collectors) {
    const auto kept = state.collectors.find(plan.manifest->name);
    if (kept != state.collectors.end()) carry_over(plan.watches, kept->second.watches);
  }
  if (state != *member.state) member.state = std::make_shared<const ProbeState>(std::move(state));
  if (!has_new_slots) return;
  await_slot(member);
  member.expected_by = deadline_in(member.probe->settings().result_life());
}

PolledHost Poller::host(size_t position) const {
  return {order_[position]->name, &order_[position]->newest_settings()};
}

const ProbeState& Poller::state(size_t position) {
  return *state_of(*order_[position]);
}

const std::shared_ptr<const ProbeState>& Poller::state_of(Member& member) {
  if (!member.state) {
    member.state = at_rest(storage_.load({member.name, &member.probe->settings()}),
                           options_.keeps_connections);
  }
  return member.state;
}

const Result* Poller::result(size_t position) const {
  return order_[position]->last.get();
}

Results Poller::results() const {
  Results all;
  for (const Member* member : order_) {
    if (member->last) all.push_back(member->last.get());
  }
  return all;
}

std::vector<PolledHost> Poller::overdue() const {
  std::vector<PolledHost> late;
  const Deadline moment = now();
  for (const Member* member : order_) {
    if (moment > member->expected_by) late.push_back({member->name, &member->newest_settings()});
  }
  return late;
}

void Poller::sweep() {
  unfinished_ = order_.size();
  for (Member* member : order_) member->is_in_sweep = true;
  sweep_from(0);
}

// In batches, with the loop's other work between them: a reply is then handled while its host's
// data is still in the processor's cache.
void Poller::sweep_from(size_t first) {
  const size_t end = std::min(first + kSweepBatch, order_.size());
  for (size_t position = first; position < end; ++position) {
    Member& member = *order_[position];
    if (!member.is_in_sweep) continue;  // Its run of an earlier sweep has just ended.
    if (member.failures > 0 && member.last && now() < member.resting_until) {
      auto repeated = std::make_shared<Result>(*member.last);
      repeated->time = wall_time();
      member.last = std::move(repeated);
      report(member);
    } else if (!member.is_busy) {
      start(member);
    }
  }
  if (end < order_.size()) sweeping_.soon([this, end] { sweep_from(end); });
}

void Poller::await_slot(Member& member) {
  const ProbeSettings& settings = member.probe->settings();
  const Seconds clock = settings.is_aligned
                            ? Seconds(std::chrono::system_clock::now().time_since_epoch())
                            : Seconds(now().time_since_epoch());
  const Seconds phase =
      settings.is_aligned ? settings.offset : phase_at(member.place, settings.interval);
  // The wall clock may be a little behind the timer, which must not give one slot twice.
  arm(member, deadline_in(until_next_slot(clock, settings.interval, phase, settings.interval / 20)),
      true);
}

void Poller::arm(Member& member, Deadline due, bool is_slot) {
  member.due = due;
  member.next.at(due, [this, &member, is_slot] { on_due(member, is_slot); });
}

void Poller::on_due(Member& member, bool is_slot) {
  const Deadline due = std::exchange(member.due, std::nullopt).value_or(now());
  if (is_slot) {
    member.skipped += static_cast<uint64_t>((now() - due) / member.probe->settings().interval);
    member.skipped += member.is_busy ? 1 : 0;
    await_slot(member);
  }
  if (!member.is_busy && (!is_slot || now() >= member.resting_until)) start(member);
}

void Poller::start(Member& member) {
  member.is_busy = true;
  if (member.probe->is_connected()) return run(member);
  member.ticket->request([this, &member] { run(member); });
}

void Poller::run(Member& member) {
  if (storage_.is_shared()) member.state = nullptr;
  member.is_outdated = false;
  if (options_.pacing == Pacing::kAfterPause && !member.last) {
    member.probe->on_first_cards = [this, &member](Result early) {
      name_result(early, member.name, member.probe->settings().target);
      member.last = std::make_shared<const Result>(std::move(early));
      for (const Sink& sink : sinks_) sink({member.probe->settings(), member.last, 0});
    };
  }
  member.probe->run(
      state_of(member), deadline_in(member.probe->settings().timeout),
      [this, &member](Result&& result, ProbeState&& state) {
        finish(member, std::move(result), std::move(state));
      },
      member.is_last_reusable ? member.last : nullptr);
}

void Poller::finish(Member& member, Result&& result, ProbeState&& state) {
  if (!options_.keeps_connections) member.probe->disconnect();
  member.ticket->give_back();
  if (const auto pause = pause_if_shed(result, member.quick_retries, chance()))
    return member.retry.at(deadline_in(*pause), [this, &member] { start(member); });
  member.is_busy = false;
  if (!member.is_wanted) return static_cast<void>(members_.erase(std::string(member.name)));
  if (member.is_outdated) {
    // Of what the run has learned, only the process that it left behind is still true.
    auto kept = std::make_shared<ProbeState>(*member.state);
    kept->stuck = state.stuck;
    member.state = std::move(kept);
    if (member.successor) take_over(member);
    return start(member);
  }

  if (state != *member.state) {
    const bool can_wait = options_.pacing == Pacing::kInSlots && now() < member.minor_changes_due &&
                          !has_major_change(*member.state, state, result);
    member.state = at_rest(std::move(state), options_.keeps_connections);
    if (!can_wait) {
      storage_.save({member.name, &member.probe->settings()}, member.state, &result);
      member.minor_changes_due = deadline_in(kLongestUnsaved * (1 + chance()) / 2);
    }
  }
  name_result(result, member.name, member.probe->settings().target);
  auto kept = std::make_shared<Result>(std::move(result));
  std::vector<Device> devices;
  if (amend) devices = amend(*kept, member.probe->settings());
  plan_next_run(member, *kept);
  member.last = std::move(kept);
  member.is_last_reusable = options_.pacing == Pacing::kInSlots;
  report(member, std::move(devices));
  if (member.successor) take_over(member);
}

void Poller::plan_next_run(Member& member, const Result& result) {
  const ProbeSettings& settings = member.probe->settings();
  member.failures = result.login ? member.failures + 1 : 0;
  const auto rest = [&](Seconds interval) {
    return backoff(result.login.value(), member.failures, interval, chance());
  };
  switch (options_.pacing) {
    case Pacing::kOnRequest:
      if (result.login && result.login->reason == Reason::kLoginRefused)
        member.resting_until = deadline_in(rest({}));
      break;
    case Pacing::kAfterPause:
      arm(member,
          deadline_in(result.login ? rest(options_.pause)
                                   : options_.pause * (0.95 + chance() / 10)),
          false);
      break;
    case Pacing::kInSlots:
      if (result.login)
        member.resting_until = deadline_in(rest(settings.interval) - 1.5 * settings.interval);
      member.expected_by = later(std::max(now(), member.resting_until), settings.result_life());
      if (!member.due) await_slot(member);
      break;
  }
}

void Poller::report(Member& member, std::vector<Device> devices) {
  if (std::exchange(member.is_in_sweep, false)) --unfinished_;
  const Run ended{member.probe->settings(), member.last, std::exchange(member.skipped, 0),
                  std::move(devices)};
  for (const Sink& sink : sinks_) sink(ended);
}

std::optional<Poller::Forgotten> Poller::forget(const std::string& host,
                                                const std::string& instance) {
  const auto found = members_.find(host);
  if (found == members_.end() || !found->second->is_wanted) return std::nullopt;
  Member& member = *found->second;
  ProbeState state = *state_of(member);
  Forgotten forgotten{instance_named(state, instance), {}};
  forgotten.watches = raised_watches(state, forgotten.instance);
  if (!gpusonde::forget(engine_.plugins(), state, forgotten.instance) && !instance.empty())
    return std::nullopt;
  member.state = at_rest(std::move(state), options_.keeps_connections);
  storage_.save({member.name, &member.probe->settings()}, member.state, nullptr);
  member.is_last_reusable = false;
  member.is_outdated = true;
  if (!member.is_busy) start(member);
  return forgotten;
}

}  // namespace gpusonde
