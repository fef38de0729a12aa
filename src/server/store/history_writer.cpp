#include "server/store/history_writer.hpp"

#include <utility>

#include "model/devices.hpp"
#include "server/store/history_schema.hpp"
#include "server/store/retention.hpp"
#include "server/store/totals.hpp"

namespace gpusonde::store {
namespace {

constexpr std::chrono::seconds kBetweenCommits{2};
constexpr Seconds kBetweenTidyings{60};
constexpr size_t kMostWaitingResults = 12'000;
constexpr size_t kMostResultsWithDevices = 500;
constexpr size_t kMostWaitingEvents = 100'000;

}  // namespace

HistoryWriter::HistoryWriter(const std::string& data_dir, HistorySettings settings)
    : history_(open_history(data_dir, Database::Access::kCreate)),
      settings_(std::move(settings)),
      thread_([this] { work(); }) {}

HistoryWriter::~HistoryWriter() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void HistoryWriter::change(const HistorySettings& settings) {
  const std::lock_guard lock(mutex_);
  settings_ = settings;
}

void HistoryWriter::add(Run run) {
  const std::lock_guard lock(mutex_);
  // In a backlog they would take much memory, and are worked out again.
  if (waiting_.results.size() >= kMostResultsWithDevices) run.devices = std::vector<Device>();
  if (waiting_.results.size() < kMostWaitingResults)
    return waiting_.results.push_back(std::move(run));
  ++dropped_runs_;
  lag_complaint_.raise(
      "The disk does not keep up with the history, so samples are dropped. Poll less often, or "
      "turn history off.");
}

void HistoryWriter::add(Event event) {
  const std::lock_guard lock(mutex_);
  if (waiting_.events.size() < kMostWaitingEvents) waiting_.events.push_back(std::move(event));
}

void HistoryWriter::add(Evidence evidence) {
  const std::lock_guard lock(mutex_);
  if (waiting_.evidence.size() < kMostWaitingResults)
    waiting_.evidence.push_back(std::move(evidence));
}

void HistoryWriter::work() {
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    is_last = wake_.wait_for(lock, kBetweenCommits, [&] { return is_stopping_; });
    Batch batch = std::exchange(waiting_, {});
    const HistorySettings settings = settings_;
    lock.unlock();
    write(std::move(batch), settings);
    if (is_last) break;
    tidy(settings);
    sum_up();
  }
}

void HistoryWriter::write(Batch batch, const HistorySettings& settings) {
  if (batch.results.empty() && batch.events.empty() && batch.evidence.empty()) return;
  try {
    history_.transact([&] {
      Time earliest = Time::max();
      for (auto& [result, devices, weight, life] : batch.results) {
        earliest = std::min(earliest, result->time);
        if (devices.empty()) devices = devices_of(*result);
        recorder_.add(*result, std::move(devices), weight, life);
        readings_.add(history_, *result, settings.outputs);
      }
      reopen_totals(history_, earliest);
      recorder_.add_counts(wall_time());
      for (const Evidence& evidence : batch.evidence) add_evidence(history_, evidence);
      for (const Event& event : batch.events) add_event(history_, event);
    });
    bytes_ = used_bytes(history_);
    is_failing_ = false;
    write_complaint_.end("History is being written again.");
  } catch (const std::exception& error) {
    recorder_.drop_cache();
    readings_.drop_cache();
    is_failing_ = true;
    dropped_runs_ += batch.results.size();
    write_complaint_.raise(std::string("History is not being written. Polling and alerts go on. ") +
                           error.what());
    for (Event& event : batch.events) add(std::move(event));
    for (Evidence& evidence : batch.evidence) add(std::move(evidence));
  }
}

// After an upgrade there are many days to sum, and the runs must not wait for all of them.
void HistoryWriter::sum_up() {
  const Deadline end = std::chrono::steady_clock::now() + kBetweenCommits;
  try {
    while (!is_failing_ && std::chrono::steady_clock::now() < end &&
           sum_next_day(history_, wall_time())) {
    }
  } catch (const std::exception& error) {
    write_complaint_.raise(std::string("The daily totals cannot be written. ") + error.what());
  }
}

void HistoryWriter::tidy(const HistorySettings& settings) {
  const Deadline started = std::chrono::steady_clock::now();
  if (tidied_ && started - *tidied_ < kBetweenTidyings &&
      (bytes_ <= settings.max_bytes || is_failing_))
    return;
  // After a long stop, old data goes at twice the speed of the clock.
  const Seconds most_advance = tidied_ ? 2 * Seconds(started - *tidied_) : Seconds(3600);
  tidied_ = started;
  try {
    drop_expired(history_, settings, wall_time(), most_advance);
    if (shrink_to_fit(history_, settings.max_bytes)) {
      readings_.drop_cache();
      size_complaint_.raise(
          "The history has reached server:history:max-size, so its oldest and finest data is "
          "dropped early.");
    }
    bytes_ = used_bytes(history_);
  } catch (const std::exception& error) {
    write_complaint_.raise(std::string("Old history cannot be dropped. ") + error.what());
  }
}

}  // namespace gpusonde::store
