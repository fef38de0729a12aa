// Runs many probes on one thread, and hands each result to its sinks.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "engine/poller/admission.hpp"
#include "engine/poller/state_storage.hpp"
#include "engine/probe/engine.hpp"

namespace gpusonde {

class Poller {
 public:
  enum class Pacing {
    kOnRequest,   // Only sweep() starts runs.
    kAfterPause,  // After the first sweep(), each run is followed by another.
    kInSlots,     // Each host has its own place in its interval, from set_hosts() on.
  };
  struct Options {
    Pacing pacing = Pacing::kOnRequest;
    Seconds pause{};
    bool keeps_connections = false;
    // Otherwise a host whose ssh configuration or keys cannot be used fails alone.
    bool refuses_bad_hosts = false;
    size_t spare_descriptors = 64;
  };
  struct Run {
    const ProbeSettings& settings;
    std::shared_ptr<const Result> result;
    uint64_t skipped;                          // Slots, since the host's last run.
    mutable std::vector<Device> devices = {};  // Those that `amend` gave. One sink may take them.
  };
  // With kAfterPause, it also gets a host's first devices before the rest of that run.
  using Sink = std::function<void(const Run&)>;
  struct Forgotten {
    std::string instance;           // Its whole name.
    std::set<std::string> watches;  // That were raised on it.
  };

  // The storage must outlive it.
  Poller(Engine& engine, StateStorage& storage, Options options);
  ~Poller();

  // May change each result before the sinks get it, at the same address. It gives the
  // result's devices, so that a sink need not work them out again.
  std::function<std::vector<Device>(Result&, const ProbeSettings&)> amend;
  void add_sink(Sink sink) { sinks_.push_back(std::move(sink)); }

  // Makes these the hosts. One that stays keeps its next slot, and its connection too if its login
  // is unchanged. `probes` are as Engine::compile_own() gives them. Throws UserError, and has then
  // changed nothing.
  void set_hosts(std::vector<ProbeSettings> probes);

  // Starts one run of every host. One that has just refused the login repeats that result.
  void sweep();
  // The hosts whose run of the last sweep has not ended.
  size_t unfinished() const { return unfinished_; }

  size_t size() const { return order_.size(); }
  PolledHost host(size_t position) const;
  const ProbeState& state(size_t position);
  // The latest, or nullptr before the first.
  const Result* result(size_t position) const;
  Results results() const;
  // With kInSlots: the hosts whose next run should have ended by now.
  std::vector<PolledHost> overdue() const;

  // As gpusonde::forget(), and saves that. The host's next result is of a run that began after it.
  // Gives nothing if the host or the instance is not known.
  std::optional<Forgotten> forget(const std::string& host, const std::string& instance);

 private:
  struct Member;

  std::vector<std::unique_ptr<Probe>> open_all(std::vector<ProbeSettings>& probes,
                                               const std::map<size_t, std::string>& errors);
  void take_over(Member& member);
  void sweep_from(size_t first);
  void await_slot(Member& member);
  void arm(Member& member, Deadline due, bool is_slot);
  void on_due(Member& member, bool is_slot);
  const std::shared_ptr<const ProbeState>& state_of(Member& member);
  void start(Member& member);
  void run(Member& member);
  void finish(Member& member, Result&& result, ProbeState&& state);
  void plan_next_run(Member& member, const Result& result);
  void report(Member& member, std::vector<Device> devices = {});
  double chance() { return std::uniform_real_distribution<>()(random_); }

  Engine& engine_;
  StateStorage& storage_;
  Options options_;
  std::vector<Sink> sinks_;
  Timer sweeping_;
  std::optional<Admission> admission_;
  std::map<std::string, std::unique_ptr<Member>> members_;  // Also those that are leaving.
  std::vector<Member*> order_;
  size_t unfinished_ = 0;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace gpusonde
