// Writes the history on a thread of its own, so that a slow or full disk never holds up a run.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/log/log.hpp"
#include "config/server_settings.hpp"
#include "server/store/evidence.hpp"
#include "server/store/history_recorder.hpp"
#include "server/store/readings.hpp"

namespace gpusonde::store {

class HistoryWriter {
 public:
  // As HistoryRecorder::add() takes it.
  struct Run {
    std::shared_ptr<const Result> result;
    std::vector<Device> devices;
    Seconds weight;
    Seconds life;
  };

  // Throws StoreError.
  HistoryWriter(const std::string& data_dir, HistorySettings settings);
  // Writes what is left.
  ~HistoryWriter();

  void change(const HistorySettings& settings);
  void add(Run run);
  void add(Event event);
  void add(Evidence evidence);

  bool is_failing() const { return is_failing_; }
  uint64_t dropped_runs() const { return dropped_runs_; }
  int64_t bytes() const { return bytes_; }

 private:
  struct Batch {
    std::vector<Run> results;
    std::vector<Event> events;
    std::vector<Evidence> evidence;
  };

  void work();
  void write(Batch batch, const HistorySettings& settings);
  void sum_up();
  void tidy(const HistorySettings& settings);

  Database history_;
  HistoryRecorder recorder_{history_};
  ReadingsRecorder readings_;
  std::optional<Deadline> tidied_;
  log::Complaint write_complaint_;
  log::Complaint size_complaint_;
  std::atomic<bool> is_failing_ = false;
  std::atomic<uint64_t> dropped_runs_ = 0;
  std::atomic<int64_t> bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  HistorySettings settings_;
  Batch waiting_;
  log::Complaint lag_complaint_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace gpusonde::store
