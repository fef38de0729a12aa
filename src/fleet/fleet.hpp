// Many probes on one thread. Their state is kept apart from that of `check`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "fleet/admission.hpp"
#include "probe/engine.hpp"
#include "probe/state_file.hpp"

namespace gpusonde {

class Fleet {
 public:
  struct Options {
    bool keeps_connections = false;
    StateOwner owner = StateOwner::kViews;
  };

  // `probes` are as Engine::compile_own() gives them. A host whose ssh configuration or keys cannot
  // be used fails alone. Throws UserError if there are too few descriptors to keep connections.
  Fleet(Engine& engine, std::vector<ProbeSettings> probes, Options options);
  ~Fleet();

  // Starts one run of every host. One that has just refused the login repeats that result.
  void sweep();
  // From now on, each run is followed by another after `interval`, or later if its login failed.
  void repeat(Seconds interval);

  size_t size() const;
  // The hosts whose run of the last sweep has not ended.
  size_t unfinished() const { return unfinished_; }
  const std::string& name(size_t host) const;
  // The latest, or nullptr before the first.
  const Result* result(size_t host) const;
  std::vector<const Result*> results() const;

  // Called after every run. A view that repeats also gets a host's first cards before that.
  std::function<void(size_t host)> on_result = [](size_t) {};

 private:
  struct Member;

  void start_from(size_t first);
  void start(Member& member);
  void run(Member& member);
  void finish(Member& member, Result result);
  void schedule(Member& member, Seconds interval);
  void report(Member& member);
  void load_state(Member& member) const;
  void save_state(Member& member, Result& result) const;
  double chance() { return std::uniform_real_distribution<>()(random_); }

  Engine& engine_;
  Options options_;
  Timer starting_;
  std::optional<Admission> admission_;
  std::vector<std::unique_ptr<Member>> members_;
  size_t unfinished_ = 0;
  std::optional<Seconds> interval_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace gpusonde
