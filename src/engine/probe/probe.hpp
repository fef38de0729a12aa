// The one probe-run function, behind every command and the C API.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.hpp"
#include "config/probe_settings.hpp"
#include "engine/probe/plugins.hpp"
#include "engine/probe/state.hpp"
#include "engine/watch/subjects.hpp"
#include "remote/transport.hpp"

namespace gpusonde {

class Probe {
 public:
  using Done = std::function<void(Result&&, ProbeState&&)>;

  // `transcript` is the one that is replayed, if any.
  Probe(EventLoop& loop, const Plugins& plugins, ProbeSettings settings,
        std::unique_ptr<Transport> transport, std::shared_ptr<const Transcript> transcript);
  ~Probe();

  const ProbeSettings& settings() const { return settings_; }
  const Transcript* transcript() const { return transcript_.get(); }

  // Takes the last state and gives the next. `done` is called from the loop by the deadline, and
  // may destroy the probe. The result points into the settings' collectors and the plugins.
  // A collector that is not due keeps what it has in `last`, the result of the run before with the
  // same settings, as does one whose inputs have not changed.
  void run(std::shared_ptr<const ProbeState> state, Deadline deadline, Done done,
           std::shared_ptr<const Result> last = nullptr);

  // Ends the run without `done`, and drops the connection.
  void cancel();

  // Only between runs, and only for the same target, timeout and collectors.
  void replace_settings(const ProbeSettings& settings) { settings_ = settings; }

  // Runs the loop until one run has ended.
  Result run_and_wait(ProbeState& state, Deadline deadline,
                      std::shared_ptr<const Result> last = nullptr);

  bool is_connected() const { return transport_->is_connected(); }
  void expect_many_runs() { transport_->expect_many_runs(); }
  // Only between runs.
  void disconnect() { transport_->disconnect(); }

  // Each later run is also kept in `run`.
  void record_into(RecordedRun& run);

  // For one run: gets what is known once the cards have been read, if more is still to be asked.
  std::function<void(Result)> on_first_cards;

 private:
  struct Run;

  void begin();
  void on_greeting(Greeting greeting);
  void keep_what_is_not_due();
  void advance();
  const Memo& memo_of(const std::string& collector) const;
  ProbeState state_with_new_memos() const;
  void step(const CollectorPlan& plan, std::vector<std::string>& awaited);
  bool has_ended(const std::string& collector) const;
  void judge_anew(const CollectorPlan& plan, Collection& collection, const Result& result,
                  SubjectFinder& subjects, ProbeState& state) const;
  void judge_ended(Result& result, ProbeState& state) const;
  void learn_pace(ProbeState& state);
  void finish();

  EventLoop& loop_;
  const Plugins& plugins_;
  ProbeSettings settings_;
  std::shared_ptr<const Transcript> transcript_;
  std::unique_ptr<Run> run_;
  std::vector<Deadline> last_started_;  // Of each collector.
  Timer finishing_;
  std::unique_ptr<Transport> transport_;
};

}  // namespace gpusonde
