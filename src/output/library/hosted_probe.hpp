// A probe as a host holds it: with its state, and at most one run.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/probe/kept_state.hpp"
#include "output/library/context.hpp"

namespace gpusonde::library {

// Everything here throws UserError.
class HostedProbe {
 public:
  // One of the two is empty.
  using Done = std::function<void(const std::string& result, const std::string& error)>;

  HostedProbe(std::shared_ptr<Context> context, const SettingsTree& settings,
              const gpusonde_probe_options& options);
  HostedProbe(const HostedProbe&) = delete;
  HostedProbe& operator=(const HostedProbe&) = delete;
  ~HostedProbe();

  std::string run();
  // `done` may destroy the probe. The timeout counts from the probe's turn to log in.
  void start(Done done);
  // From any thread.
  bool cancel();

  void use_state_file() { uses_state_file_ = true; }
  const ProbeState& state() const;
  void replace_state(ProbeState state);
  bool forget(const std::string& instance);

 private:
  struct Run {
    Done done;
    std::optional<KeptState> kept;
  };

  // Another check may hold the state file until `lock_deadline`.
  void prepare(Done done, Deadline lock_deadline);
  void begin(Deadline deadline);
  void finish(Result&& result, ProbeState&& state);
  void require_state_in_memory() const;
  // Returns its callback.
  Done drop_run();

  std::shared_ptr<Context> context_;
  std::shared_ptr<std::atomic<bool>> is_cancelled_ = std::make_shared<std::atomic<bool>>(false);
  std::unique_ptr<Probe> probe_;
  std::optional<Admission::Ticket> ticket_;  // Only for the library's own SSH client.
  std::shared_ptr<const ProbeState> state_ = std::make_shared<const ProbeState>();
  bool uses_state_file_ = false;
  std::mutex mutex_;  // For changes of `run_`, which cancel() reads.
  std::shared_ptr<Run> run_;
};

}  // namespace gpusonde::library
