#include "engine/diag/diagnosis.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpusonde::diag {
namespace {

// A card that was shared with a job is slow for that reason.
TestOutcome outcome_if_slow(bool was_in_use) {
  return was_in_use ? TestOutcome::kError : TestOutcome::kFail;
}

}  // namespace

Diagnosis::Diagnosis(Engine& engine, std::vector<Candidate> hosts, Options options, Speeds speeds,
                     std::function<void(std::vector<HostReport>)> done)
    : engine_(engine),
      hosts_(std::move(hosts)),
      options_(std::move(options)),
      speeds_(std::move(speeds)),
      done_(std::move(done)),
      progress_(hosts_.size()),
      next_(engine.loop()) {
  TestChoice alone = options_.choice;
  const bool has_pairs = std::erase(alone.tests, kPairsTest) > 0;
  std::deque<Job> jobs;
  for (size_t host = 0; host < hosts_.size(); ++host) {
    reports_.push_back({hosts_[host].name});
    jobs.push_back({{host}, alone, [this, host](TestRun::Outcome& outcome) {
                      reports_[host] = {hosts_[host].name, outcome.kind, outcome.tests,
                                        outcome.notes, outcome.was_stopped};
                      progress_[host].refusal = outcome.refusal;
                    }});
  }
  run_all(std::move(jobs), "host", [this, has_pairs] {
    judge_hosts();
    if (!has_pairs) return finish();
    for (size_t host = 0; host < hosts_.size(); ++host) {
      std::optional<TestResult>& refusal = progress_[host].refusal;
      if (!refusal && reports_[host].status() == Level::kCritical)
        refusal = {"", TestOutcome::kSkipped,
                   "The host is not paired, because it has failed a test of its own."};
      if (!refusal) paired_[reports_[host].kind].push_back(host);
      if (refusal) reports_[host].tests.push_back({kPairsTest, refusal->outcome, refusal->message});
    }
    run_pairs(first_pairs_ = first_round(paired_), [this] {
      run_pairs(second_pairs_ = second_round(paired_, first_pairs_), [this] { finish(); });
    });
  });
}

void Diagnosis::stop(const std::string& why) {
  for (Progress& host : progress_) host.stopped_because = why;
  for (Job& job : running_) job.run->stop(why);
}

void Diagnosis::stop(const std::string& host, const std::string& why) {
  const auto position =
      static_cast<size_t>(std::ranges::find(hosts_, host, &Candidate::name) - hosts_.begin());
  progress_.at(position).stopped_because = why;
  for (Job& job : running_) {
    if (std::ranges::count(job.hosts, position) > 0) job.run->stop(why);
  }
}

std::string Diagnosis::progress() const {
  return std::to_string(job_count_ - waiting_.size() - running_.size()) + " of " +
         counted(job_count_, noun_);
}

void Diagnosis::run_all(std::deque<Job> jobs, const char* noun, Task then) {
  waiting_ = std::move(jobs);
  job_count_ = waiting_.size();
  noun_ = noun;
  then_ = std::move(then);
  next_.soon([this] { start_jobs(); });
}

void Diagnosis::start_jobs() {
  if (waiting_.empty() && running_.empty()) return std::exchange(then_, nullptr)();
  const auto is_busy = [&](size_t host) { return progress_[host].is_busy; };
  for (auto next = waiting_.begin();
       next != waiting_.end() && running_.size() < options_.parallel;) {
    if (std::ranges::any_of(next->hosts, is_busy)) {
      ++next;
      continue;
    }
    const auto job = running_.insert(running_.end(), std::move(*next));
    next = waiting_.erase(next);
    std::vector<Candidate*> hosts;
    for (const size_t host : job->hosts) hosts.push_back(&hosts_[host]);
    job->run = std::make_unique<TestRun>(
        engine_, hosts, job->choice, options_.is_forced, [this, job](TestRun::Outcome outcome) {
          for (size_t i = 0; i < job->hosts.size(); ++i) {
            Progress& host = progress_[job->hosts[i]];
            host.is_busy = false;
            reports_[job->hosts[i]].was_stopped |= outcome.was_stopped;
            host.was_in_use = outcome.was_in_use;
            host.watches.add(outcome.watches[i].outcome, outcome.watches[i].message);
          }
          job->take(outcome);
          running_.erase(job);
          next_.soon([this] { start_jobs(); });
        });
    for (const size_t host : job->hosts) {
      progress_[host].is_busy = true;
      if (!progress_[host].stopped_because.empty()) job->run->stop(progress_[host].stopped_because);
    }
  }
}

void Diagnosis::judge_hosts() {
  for (size_t host = 0; host < hosts_.size(); ++host) {
    for (const TestResult& test : reports_[host].tests) {
      if (!progress_[host].was_in_use) speeds_.add(reports_[host].kind, test);
    }
  }
  for (size_t host = 0; host < hosts_.size(); ++host) {
    for (TestResult& test : reports_[host].tests)
      speeds_.judge(reports_[host].kind, hosts_[host].settings.diag.limits,
                    outcome_if_slow(progress_[host].was_in_use), test);
  }
}

void Diagnosis::run_pairs(std::vector<HostPair>& pairs, Task then) {
  std::deque<Job> jobs;
  for (HostPair& pair : pairs) {
    jobs.push_back({{pair.first, pair.second},
                    {{kPairsTest}, options_.choice.named},
                    [&pair](TestRun::Outcome& outcome) {
                      pair.result = outcome.tests.front();
                      pair.has_hung = outcome.has_timed_out;
                      pair.was_in_use = outcome.was_in_use;
                    }});
  }
  run_all(std::move(jobs), "pair", [this, &pairs, then = std::move(then)] {
    // The second round is of suspects, who must not lower the median.
    for (const HostPair& pair : pairs) {
      if (&pairs == &first_pairs_) speeds_.add(reports_[pair.first].kind, pair.result);
    }
    for (HostPair& pair : pairs)
      speeds_.judge(reports_[pair.first].kind, hosts_[pair.first].settings.diag.limits,
                    outcome_if_slow(pair.was_in_use), pair.result);
    then();
  });
}

void Diagnosis::finish() {
  std::vector<std::string> names;
  names.reserve(hosts_.size());
  for (const Candidate& host : hosts_) names.push_back(host.name);
  for (auto& [host, verdict] : verdicts_of_pairs(paired_, first_pairs_, second_pairs_, names))
    reports_[host].tests.push_back(std::move(verdict));
  for (size_t host = 0; host < hosts_.size(); ++host) {
    if (progress_[host].watches.outcome != TestOutcome::kPass)
      reports_[host].tests.push_back(progress_[host].watches);
  }
  next_.soon([done = std::move(done_), reports = std::move(reports_)] { done(reports); });
}

}  // namespace gpusonde::diag
