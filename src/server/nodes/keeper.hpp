// Takes the nodes through their life: it joins results, the scheduler, tests and orders to the
// lifecycle, and stores each change. For the loop's thread.
#pragma once

#include <map>

#include "engine/poller/poller.hpp"
#include "model/event.hpp"
#include "server/nodes/overview.hpp"
#include "server/nodes/reconciler.hpp"
#include "server/nodes/test_dispatch.hpp"

namespace gpusonde::nodes {

class Keeper {
 public:
  Keeper(Engine& engine, Poller& poller, store::StateStore& state);

  // After the poller has its hosts. Without settings, nothing is done to any node.
  void apply(const std::optional<SchedulerSettings>& settings,
             std::shared_ptr<Scheduler> scheduler);
  void take(const Result& result, Seconds life);
  // Every second or so.
  void tick();
  void stop_tests() { tests_.stop_all(); }

  // Both throw UserError, and have then changed nothing.
  void obey(const std::vector<std::string>& hosts, const Order& order);
  void reset_breaker(const std::string& by);

  // Adds the node's state and the names of its pods.
  void amend(Result& result) const;
  bool is_testing(const std::string& host) const { return tests_.has(host); }
  Overview overview() const;

  std::function<void(const Event&)> on_event;
  // What amend() gives has changed, or the node's alerts may have.
  std::function<void(const std::string& host, std::vector<Alert>)> on_change;

 private:
  const SchedulerSettings& settings() const;
  Situation situation_of(const Entry& entry) const;
  Entry* find(const std::string& host);
  void add_entry(const PolledHost& host, bool is_new_fleet);
  void review(Entry& entry, bool has_changed);
  void store(const Entry& entry);
  void store_breaker();
  bool breaker_admits(const std::string& host, Time now);
  bool note_place(Entry& entry) const;
  void tell_steps(Entry& entry, bool is_news) const;
  void expire(Entry& entry, Deadline moment);
  void start_tests(const std::vector<Entry*>& entries, TestDue due);
  void end_test(TestDue due, HostReport report);

  Poller& poller_;
  store::StateStore& state_;
  std::optional<SchedulerSettings> settings_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Node> others_;  // Stored, and not among the hosts.
  Breaker breaker_;
  std::map<std::pair<std::string, TestOutcome>, uint64_t> test_counts_;
  TestDispatch tests_;
  Reconciler reconciler_;
};

}  // namespace gpusonde::nodes
