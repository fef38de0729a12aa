// All that the routes reach. Any thread may use it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/devices.hpp"
#include "output/metrics/catalog.hpp"
#include "server/http/guard.hpp"
#include "server/http/host_table.hpp"
#include "server/http/shared_answers.hpp"
#include "server/nodes/lifecycle.hpp"
#include "server/nodes/overview.hpp"
#include "server/notify/silences.hpp"
#include "server/reservations/manager.hpp"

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

struct ForgottenAlerts {
  std::string instance;  // Its whole name.
  std::set<std::string> watches;
  uint64_t runs = 0;  // Of the host, until then.
};

// The loop or the disk has not answered in time. What was asked of the loop is still done.
class LoopTimeout : public std::runtime_error {
 public:
  LoopTimeout() : std::runtime_error("the loop or the disk did not answer") {}
};

struct Backend {
  Backend(notify::Silences& own_silences, Users& own_users)
      : silences(own_silences), users(own_users) {}

  using CountedViews = std::vector<std::pair<uint64_t, DeviceCounts>>;  // By position: its serial.

  HostTable hosts;
  SharedAnswers answers;
  CountedViews counted_views;  // Only in a turn of `answers`.
  notify::Silences& silences;
  Users& users;
  Latest<Policy> policy;
  Latest<metrics::Catalog> catalog;
  Latest<metrics::Catalog> brief_catalog;
  Latest<Vitals> vitals;
  Latest<nodes::Overview> nodes;
  Latest<std::vector<Alert>> own_alerts;  // Those of no host.
  std::string history_dir;                // Empty if history is off.
  bool has_tls = false;
  // Returns once that is stored. Gives nothing if the instance is not known.
  std::function<std::optional<ForgottenAlerts>(const std::string& host,
                                               const std::string& instance)>
      forget;
  // Likewise. Both throw UserError.
  std::function<void(const std::vector<std::string>& hosts, const nodes::Order&)> order_nodes;
  std::function<void(const std::string& by)> reset_breaker;
  std::function<void(const std::vector<std::string>& hosts)> expect_load;
  // Runs the task on the loop, and returns once all changes so far are stored, or false if that has
  // failed. It may time out before the task has run, so the task must own what it uses.
  std::function<bool(const std::function<void(reservations::Manager&)>&)> with_reservations;
  // Likewise with no task.
  bool stores_all() const {
    return with_reservations([](reservations::Manager&) {});
  }
  // Logs a change, and adds it to the history.
  std::function<void(const std::string& host, const std::string& instance, const char* name,
                     const std::string& author, const std::string& words)>
      record_change;
};

}  // namespace gpusonde::server
