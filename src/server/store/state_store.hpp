// What a server needs to go on after a restart, as texts by kind and key. A thread of its own
// writes.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/log/log.hpp"
#include "server/store/database.hpp"

namespace gpusonde::store {

class StateStore {
 public:
  struct Change {
    std::string kind;
    std::string key;
    std::function<std::string()> text;  // Called on the writing thread. Null deletes the key.
  };
  using Texts = std::map<std::string, std::string>;

  // Throws StoreError.
  explicit StateStore(const std::string& path);
  // Writes what is left.
  ~StateStore();

  // By key, with what is still to be written. Throws StoreError.
  Texts read(const std::string& kind);

  // The changes are stored together, and never before earlier ones. `then` is called on the writing
  // thread once they are, or once that has failed; they are then tried again later. Any thread.
  void put(std::vector<Change> changes, std::function<void()> then = nullptr);

  bool is_failing() const { return is_failing_; }

 private:
  using Waiting = std::map<std::pair<std::string, std::string>, std::function<std::string()>>;

  void work();
  void write_waiting();

  std::mutex database_mutex_;  // Taken before the next.
  Database database_;
  log::Complaint complaint_;
  std::atomic<bool> is_failing_ = false;

  std::mutex mutex_;
  std::condition_variable wake_;
  Waiting waiting_;
  std::vector<std::function<void()>> followers_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace gpusonde::store
