// All that the routes reach. Any thread may use it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "metrics/catalog.hpp"
#include "notify/silences.hpp"
#include "server/board.hpp"
#include "server/guard.hpp"

namespace gpusonde::server {

// A value that one thread replaces while others read it.
template <typename Value>
class Latest {
 public:
  void set(Value value) {
    auto next = std::make_shared<const Value>(std::move(value));
    const std::lock_guard lock(mutex_);
    value_.swap(next);
  }
  std::shared_ptr<const Value> get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_ = std::make_shared<const Value>();
};

// How the server itself is, as of the loop's last second.
struct Vitals {
  Deadline taken;
  std::string metrics;
  std::vector<std::string> problems;
};

struct Backend {
  explicit Backend(notify::Silences& own_silences) : silences(own_silences) {}

  struct SharedAnswer {
    std::mutex mutex;
    std::string text;
    Deadline good_until;
  };

  SharedAnswer hosts_answer;
  Board board;
  notify::Silences& silences;
  Latest<Policy> policy;
  Latest<metrics::Catalog> catalog;
  Latest<Vitals> vitals;
  std::string history_dir;  // Empty if history is off.
  bool has_tls = false;
  // Gives the watches whose alerts it ends, or nothing if the instance is not known.
  std::function<std::optional<std::vector<std::string>>(const std::string& host,
                                                        const std::string& instance)>
      forget;
};

}  // namespace gpusonde::server
