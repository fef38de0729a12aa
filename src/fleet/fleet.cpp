#include "fleet/fleet.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "fleet/backoff.hpp"
#include "fleet/opening.hpp"
#include "model/limits.hpp"
#include "model/text.hpp"
#include "probe/kept_state.hpp"

namespace gpusonde {
namespace {

constexpr size_t kSpareDescriptors = 64;
constexpr size_t kBatch = 16;

}  // namespace

struct Fleet::Member {
  Member(size_t place, std::unique_ptr<Probe> opened, Admission& admission, EventLoop& loop)
      : position(place),
        probe(std::move(opened)),
        ticket(admission, loop, probe->settings().target.ssh),
        timer(loop) {}

  size_t position;
  std::string name;
  std::unique_ptr<Probe> probe;
  Admission::Ticket ticket;
  Timer timer;
  ProbeState state;
  std::optional<ProbeState> stored;  // As its file has it, once that has been read.
  std::optional<Result> result;
  bool is_in_sweep = false;
  bool is_busy = false;
  unsigned quick_retries = 0;
  unsigned failures = 0;
  Deadline resting_until;
};

Fleet::Fleet(Engine& engine, std::vector<ProbeSettings> probes, Options options)
    : engine_(engine), options_(options), starting_(engine.loop()) {
  merge_freed_memory_at_once();
  std::map<size_t, std::string> errors = complete_targets(engine, probes);
  std::vector<std::string> names = names_of(probes);
  admission_.emplace(room_for_logins(probes, options.keeps_connections, kSpareDescriptors));
  for (size_t i = 0; i < probes.size(); ++i) {
    std::unique_ptr<Probe> probe;
    try {
      if (!errors.contains(i)) probe = engine.open(probes[i]);
    } catch (const UserError& error) {
      errors[i] = error.what();
    }
    if (!probe)
      probe = engine.open_failed(probes[i], {Outcome::kMisconfigured, "bad-settings", errors[i]});
    Member& member = *members_.emplace_back(
        std::make_unique<Member>(i, std::move(probe), *admission_, engine.loop()));
    member.name = std::move(names[i]);
    probes[i] = {};
  }
}

Fleet::~Fleet() = default;

size_t Fleet::size() const {
  return members_.size();
}

const std::string& Fleet::name(size_t host) const {
  return members_[host]->name;
}

const Result* Fleet::result(size_t host) const {
  const std::optional<Result>& latest = members_[host]->result;
  return latest ? &*latest : nullptr;
}

std::vector<const Result*> Fleet::results() const {
  std::vector<const Result*> all;
  for (const auto& member : members_) {
    if (member->result) all.push_back(&*member->result);
  }
  return all;
}

void Fleet::sweep() {
  unfinished_ = members_.size();
  for (const auto& member : members_) member->is_in_sweep = true;
  start_from(0);
}

// In batches, with the loop's other work between them: a reply is then handled while its host's
// data is still in the processor's cache.
void Fleet::start_from(size_t first) {
  const size_t end = std::min(first + kBatch, members_.size());
  for (size_t host = first; host < end; ++host) {
    Member& member = *members_[host];
    if (!member.is_in_sweep) continue;  // Its run of an earlier sweep has just ended.
    if (member.failures > 0 && member.result && now() < member.resting_until) {
      member.result->time = wall_time();
      report(member);
    } else if (!member.is_busy) {
      start(member);
    }
  }
  if (end < members_.size()) starting_.soon([this, end] { start_from(end); });
}

void Fleet::repeat(Seconds interval) {
  interval_ = interval;
}

void Fleet::start(Member& member) {
  member.is_busy = true;
  if (member.probe->is_connected()) return run(member);
  member.ticket.request([this, &member] { run(member); });
}

void Fleet::run(Member& member) {
  // Reading it each time lets `forget` reach a collection that stays running.
  if (!member.stored || options_.owner == StateOwner::kCollect) load_state(member);
  if (interval_ && options_.owner == StateOwner::kViews && !member.result) {
    member.probe->on_first_cards = [this, &member](Result early) {
      early.host = member.name;
      member.result = std::move(early);
      on_result(member.position);
    };
  }
  member.probe->run(std::move(member.state), deadline_in(member.probe->settings().timeout),
                    [this, &member](Result result, ProbeState state) {
                      member.state = std::move(state);
                      finish(member, std::move(result));
                    });
}

void Fleet::finish(Member& member, Result result) {
  if (!options_.keeps_connections) member.probe->disconnect();
  member.ticket.give_back();
  if (const auto pause = pause_if_shed(result, member.quick_retries, chance())) {
    return member.timer.at(deadline_in(*pause), [this, &member] { start(member); });
  }
  const Failure* failure = login_failure(result);
  member.failures = failure == nullptr ? 0 : member.failures + 1;
  if (failure != nullptr && failure->reason == "login-refused")
    member.resting_until = deadline_in(backoff(*failure, member.failures, {}, chance()));
  save_state(member, result);
  name_result(result, member.name, member.probe->settings().target);
  // A copy reuses the last result's memory. Freeing that, long out of the cache, costs more.
  member.result = result;
  member.is_busy = false;
  if (interval_) schedule(member, *interval_);
  report(member);
}

void Fleet::report(Member& member) {
  if (std::exchange(member.is_in_sweep, false)) --unfinished_;
  on_result(member.position);
}

void Fleet::schedule(Member& member, Seconds interval) {
  const Failure* failure = login_failure(*member.result);
  const Seconds pause = failure == nullptr ? interval * (0.95 + chance() / 10)
                                           : backoff(*failure, member.failures, interval, chance());
  member.timer.at(deadline_in(pause), [this, &member] { start(member); });
}

void Fleet::load_state(Member& member) const {
  try {
    const ProbeSettings& settings = member.probe->settings();
    if (settings.keeps_state()) member.state = read_state(state_path(settings, options_.owner));
  } catch (const UserError&) {
    member.state = {};  // save_state() reports it.
  }
  member.stored = member.state;
}

void Fleet::save_state(Member& member, Result& result) const {
  const ProbeSettings& settings = member.probe->settings();
  if (!settings.keeps_state() || !result.was_reached || member.stored == member.state) return;
  // A view goes on without its state, which only tells it what has vanished.
  const bool is_view = options_.owner == StateOwner::kViews;
  try {
    StateFile file(state_path(settings, options_.owner),
                   is_view ? Deadline() : deadline_in(Seconds(1)));
    std::vector<std::string> damage;
    file.load(is_view ? result.notes : damage);
    for (std::string& problem : damage) result.add_problem(std::move(problem));
    file.save(member.state, false);
  } catch (const LockedStateError& error) {
    if (is_view) return;  // Another view is writing what it has just seen.
    report_unkept_state(settings, error, result);
  } catch (const UserError& error) {
    if (is_view) {
      result.notes.push_back(printable(
          std::string("State is not kept, so a GPU that vanishes goes unnoticed: ") + error.what(),
          limits::kMessageBytes));
    } else {
      report_unkept_state(settings, error, result);
    }
  }
  member.stored = member.state;
}

}  // namespace gpusonde
