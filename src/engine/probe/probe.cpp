#include "engine/probe/probe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "engine/probe/step_call.hpp"
#include "engine/probe/vendors.hpp"
#include "engine/watch/judge.hpp"
#include "remote/replay.hpp"

namespace gpusonde {
namespace {

// Rounds in which all that was asked for went out, and rounds of any kind. The second allows a
// request for each GPU.
constexpr unsigned kMostWholeRounds = 32;
constexpr unsigned kMostRounds = 2500;
// A start without persistence mode takes 1 to 3 s, and one with it far less.
constexpr Seconds kSlowStart{2};

// The advice is kept whole, and the cause gives way.
void make_printable(Problem& problem) {
  problem.advice = printable(problem.advice, limits::kMessageBytes - 100);
  problem.cause = printable(problem.cause, limits::kMessageBytes - problem.advice.size() -
                                               (problem.advice.empty() ? 0 : 1));
}

}  // namespace

struct Probe::Run {
  // The next state is made only at the end: many other hosts' runs may lie in between, and an early
  // copy would leave the processor's cache.
  std::shared_ptr<const ProbeState> state;
  std::map<std::string, Memo> new_memos;
  ProbeState next_state;
  Done done;
  Deadline deadline;
  Deadline started = std::chrono::steady_clock::now();
  std::shared_ptr<const Result> last;
  Greeting greeting;
  RequestQueue requests;
  std::optional<Problem> interruption;  // Why requests were left unanswered.
  unsigned whole_rounds = 0;
  unsigned rounds = 0;
  const Template* slow_program = nullptr;  // One that was started, and has advice for being slow.
  Result result;
};

Probe::Probe(EventLoop& loop, const Plugins& plugins, ProbeSettings settings,
             std::unique_ptr<Transport> transport, std::shared_ptr<const Transcript> transcript)
    : loop_(loop),
      plugins_(plugins),
      settings_(std::move(settings)),
      transcript_(std::move(transcript)),
      finishing_(loop),
      transport_(std::move(transport)) {}

Probe::~Probe() = default;

void Probe::run(std::shared_ptr<const ProbeState> state, Deadline deadline, Done done,
                std::shared_ptr<const Result> last) {
  run_ = std::make_unique<Run>();
  run_->last = std::move(last);
  run_->state = std::move(state);
  run_->done = std::move(done);
  if (transcript_) {
    for (const auto& [collector, memo] : transcript_->memos) {
      if (!run_->state->collectors.contains(collector)) run_->new_memos[collector] = memo;
    }
  }
  run_->deadline = deadline;
  begin();
}

void Probe::cancel() {
  transport_->cancel();
  finishing_.cancel();
  run_.reset();
}

void Probe::begin() {
  transport_->expect(Seconds(run_->state->slowest_start_seconds));
  transport_->begin(run_->deadline, run_->state->stuck,
                    [this](Greeting greeting) { on_greeting(std::move(greeting)); });
}

Result Probe::run_and_wait(ProbeState& state, Deadline deadline,
                           std::shared_ptr<const Result> last) {
  std::optional<Result> outcome;
  loop_.run_ready();  // A kept connection may have ended since the last run.
  run(
      std::make_shared<const ProbeState>(state), deadline,
      [&](Result&& result, ProbeState&& next) {
        outcome = std::move(result);
        state = std::move(next);
      },
      std::move(last));
  loop_.run_until([&] { return outcome.has_value(); });
  return std::move(outcome).value();
}

void Probe::on_greeting(Greeting greeting) {
  run_->greeting = std::move(greeting);
  if (run_->greeting.failure) {
    make_printable(*run_->greeting.failure);
    const SharedValue failure(*run_->greeting.failure);
    run_->result.collections.reserve(settings_.collectors->size());
    for (const CollectorPlan& plan : *settings_.collectors)
      run_->result.collections.push_back(empty_collection(plan.manifest, &plan.watches, failure));
    return finish();
  }
  // Otherwise one failed reading would pass for a reboot, which ends alerts.
  if (run_->greeting.boot_id == kUnknownBoot && !run_->state->boot_id.empty())
    run_->greeting.boot_id = run_->state->boot_id;
  keep_what_is_not_due();
  advance();
}

void Probe::keep_what_is_not_due() {
  const std::vector<CollectorPlan>& plans = *settings_.collectors;
  const Result* last = run_->last.get();
  last_started_.resize(plans.size());
  run_->result.collections.reserve(plans.size());
  for (size_t i = 0; i < plans.size(); ++i) {
    const Collection* before = last != nullptr && last->boot_id == run_->greeting.boot_id
                                   ? &last->collections.at(i)
                                   : nullptr;
    // Runs never come exactly on time, so the nearest one is taken.
    const bool is_due =
        run_->started - last_started_[i] + settings_.interval / 2 >= plans[i].interval;
    if (!is_due && before != nullptr && !before->has_failed())
      run_->result.collections.emplace_back(*before).is_kept = true;
  }
}

bool Probe::has_ended(const std::string& collector) const {
  return run_->result.find(collector) != nullptr;
}

const Memo& Probe::memo_of(const std::string& collector) const {
  static const Memo kNone;
  if (const auto own = run_->new_memos.find(collector); own != run_->new_memos.end())
    return own->second;
  const auto kept = run_->state->collectors.find(collector);
  return kept == run_->state->collectors.end() ? kNone : kept->second.memo;
}

ProbeState Probe::state_with_new_memos() const {
  ProbeState state = *run_->state;
  for (const auto& [collector, memo] : run_->new_memos) state.collectors[collector].memo = memo;
  return state;
}

// Adds the collectors that it waits for.
void Probe::step(const CollectorPlan& plan, std::vector<std::string>& awaited) {
  Run& run = *run_;
  for (const std::string& needed : plan.manifest->needs) {
    if (!has_ended(needed)) return awaited.push_back(needed);
  }
  const StepInput input{plan,
                        plugins_.functions_of(*plan.manifest),
                        run.greeting,
                        run.result,
                        *settings_.collectors,
                        run.last ? run.last->find(plan.manifest->name) : nullptr};
  StepEffects effects;
  auto collection = call_step(input, run.requests, memo_of(plan.manifest->name), effects);
  if (effects.memo) run.new_memos[plan.manifest->name] = std::move(*effects.memo);
  awaited.insert(awaited.end(), effects.awaited.begin(), effects.awaited.end());
  if (!collection) {
    if (run.whole_rounds < kMostWholeRounds && run.rounds < kMostRounds) return;
    collection = broken_collection(plan, "The collector keeps asking for more.");
  }
  if (collection->outcome() == Outcome::kUnreachable && run.interruption) {
    collection->failure = *run.interruption;  // The transport knows better why.
  }
  // A key that was locked to fewer collectors keeps working.
  if (plan.is_optional && collection->has_reason(Reason::kRequestRefused)) {
    collection->failure = {Outcome::kSkipped, Reason::kNoPermission, collection->failure->cause,
                           collection->failure->advice};
  }
  run.result.collections.push_back(std::move(*collection));
}

void Probe::advance() {
  Run& run = *run_;
  // A collector may be waiting for one that comes after it.
  std::vector<std::string> awaited;
  do {
    awaited.clear();
    run.requests.clear_queue();
    for (const CollectorPlan& plan : *settings_.collectors) {
      if (std::ranges::count(run.result.collections, plan.manifest, &Collection::manifest) == 0)
        step(plan, awaited);
    }
  } while (std::any_of(awaited.begin(), awaited.end(),
                       [&](const std::string& name) { return has_ended(name); }));
  if (run.result.collections.size() == settings_.collectors->size()) return finish();
  const auto has_cards = [](const Collection& one) {
    return one.manifest->is_of_devices() && !one.records.empty();
  };
  const std::vector<Collection>& ended = run.result.collections;
  if (on_first_cards && std::any_of(ended.begin(), ended.end(), has_cards)) {
    ProbeState state = state_with_new_memos();
    Result early = run.result;
    judge_ended(early, state);
    std::exchange(on_first_cards, nullptr)(std::move(early));
  }
  const size_t queued = run.requests.queue_size();
  std::vector<Request> next = run.requests.take_next();
  ++run.rounds;
  if (next.size() == queued) ++run.whole_rounds;
  for (const Request& request : next) {
    if (!request.pattern->if_slow.empty()) run.slow_program = request.pattern;
  }
  transport_->exchange(std::move(next), [this](Answers answers) {
    if (answers.may_retry) {
      run_->requests = {};
      run_->result = {};
      return begin();
    }
    run_->requests.answer_taken(std::move(answers.replies));
    if (answers.failure) make_printable(run_->interruption.emplace(std::move(*answers.failure)));
    advance();
  });
}

void Probe::judge_anew(const CollectorPlan& plan, Collection& collection, const Result& result,
                       SubjectFinder& subjects, ProbeState& state) const {
  const auto kept = state.collectors.find(plan.manifest->name);
  if (kept == state.collectors.end() && collection.is_moot()) return;
  CollectorState first;
  CollectorState& own = kept == state.collectors.end() ? first : kept->second;
  const Greeting& greeting = run_->greeting;
  collection.time = greeting.time;
  if (plan.was_named && collection.has_reason(Reason::kNoPermission)) {
    collection.problems.push_back(
        Problem::remark("The collector '" + plan.manifest->name +
                        "' was asked for by name, but lacks permission."));
  }
  if (plan.has_rates) {
    const double clock = Seconds(greeting.time.time_since_epoch()).count();
    derive_rates(collection, greeting.boot_id,
                 greeting.uptime_seconds < 0 ? clock : greeting.uptime_seconds, own.counters);
  }
  judge(collection, result, subjects, own.watches);
  // A list may have thousands of hosts that have never answered, and have nothing to remember.
  if (first != CollectorState()) state.collectors[plan.manifest->name] = std::move(first);
}

void Probe::judge_ended(Result& result, ProbeState& state) const {
  result.host = settings_.target.host;
  if (settings_.target.ssh.jump) result.via = settings_.target.ssh.jump->name;
  result.labels = settings_.labels;
  result.boot_id = run_->greeting.boot_id;
  result.plans = settings_.collectors;
  result.time = run_->greeting.time;
  result.login = run_->greeting.failure;
  result.notes.insert(result.notes.end(), plugins_.faults().begin(), plugins_.faults().end());
  result.duration = std::chrono::steady_clock::now() - run_->started;

  const std::vector<CollectorPlan>& plans = *settings_.collectors;
  const auto plan_of = [&](const Collection& one) {
    return std::find_if(plans.begin(), plans.end(),
                        [&](const CollectorPlan& plan) { return plan.manifest == one.manifest; });
  };
  auto place = result.collections.begin();
  for (const CollectorPlan& plan : plans) {
    const auto own =
        std::ranges::find(place, result.collections.end(), plan.manifest, &Collection::manifest);
    if (own == result.collections.end()) continue;
    if (own != place) std::iter_swap(place, own);
    ++place;
  }
  excuse_absent_vendors(result, state);
  share_models(result);
  SubjectFinder subjects(result, state.devices.all());
  for (Collection& collection : result.collections) {
    if (!collection.is_kept) judge_anew(*plan_of(collection), collection, result, subjects, state);
    result.alerts.insert(result.alerts.end(), collection.alerts.begin(), collection.alerts.end());
    result.pending.insert(result.pending.end(), collection.pending.begin(),
                          collection.pending.end());
  }
  conclude(result, settings_.selection, state.indexed_cards, state.devices);
  if (const UnusedSettings& unused = settings_.unused; !unused.message.empty())
    unused.ask_for_check ? result.add_problem(unused.message)
                         : result.notes.push_back(unused.message);
  for (Collection& collection : result.collections) {
    // A later run cannot take over a collection that watches or the selection have changed.
    if (!collection.problems.empty() || !result.left_out.empty() || collection.has_failed())
      collection.input_hash = 0;
    if (collection.input_hash != 0 || plan_of(collection)->interval != Seconds()) continue;
    std::exchange(collection.facts, {});
    collection.findings = std::vector<Finding>();
  }
}

void Probe::learn_pace(ProbeState& state) {
  const Pace pace = transport_->pace();
  // Whole seconds and a margin, so that the stored state seldom changes.
  const Seconds change = abs(pace.slowest - Seconds(state.slowest_start_seconds));
  if (pace.slowest > Seconds() && change > Seconds(0.75))
    state.slowest_start_seconds = std::lround(pace.slowest.count());
  const auto says_so = [](const Collection& one) { return one.has_reason(Reason::kSlow); };
  const std::vector<Collection>& all = run_->result.collections;
  const Template* program = run_->slow_program;
  if (pace.quickest < kSlowStart || program == nullptr ||
      std::any_of(all.begin(), all.end(), says_so))
    return;
  run_->result.notes.push_back("The host is slow: " + program->words.front() + " takes " +
                               format_number(kSlowStart.count()) + " s or more for each start. " +
                               program->if_slow);
}

void Probe::finish() {
  on_first_cards = nullptr;
  ProbeState& state = run_->next_state = state_with_new_memos();
  learn_pace(state);
  judge_ended(run_->result, state);
  state.stuck = transport_->stuck();
  if (!run_->greeting.failure) state.boot_id = run_->greeting.boot_id;
  // Only now, since a run that begins again on a new connection must find the same collectors due.
  for (size_t i = 0; i < last_started_.size(); ++i) {
    if (!run_->result.collections[i].is_kept) last_started_[i] = run_->started;
  }

  // Not from within the transport's callback, as `done` may destroy the transport.
  finishing_.soon([this] {
    const std::unique_ptr<Run> ended = std::move(run_);
    ended->done(std::move(ended->result), std::move(ended->next_state));
  });
}

void Probe::record_into(RecordedRun& run) {
  transport_ = make_recording_transport(std::move(transport_), run);
}

}  // namespace gpusonde
