// What the probes of one of a host's threads share.
#pragma once

#include <gpusonde/probe.h>

#include <optional>
#include <string>

#include "engine/poller/admission.hpp"
#include "engine/probe/engine.hpp"

namespace gpusonde::library {

class Context {
 public:
  explicit Context(SettingsTree defaults, gpusonde_log* callback = nullptr, void* user = nullptr);

  Engine& engine() { return engine_; }
  Admission& admission() { return admission_; }
  // Throws UserError.
  SettingsTree settings_with(const SettingsTree& own) const;

  void log(gpusonde_log_level level, const std::string& host, const std::string& message) const;
  void log_run(const Result& result) const;
  void stop_logging();

  // For a call that runs the loop. Throws UserError if it comes from a callback.
  void run_loop(const Task& turns);

 private:
  SettingsTree defaults_;
  gpusonde_log* log_;
  void* user_;
  Engine engine_;
  Admission admission_{SIZE_MAX};  // The limit on open files is the host's to keep.
  bool is_in_loop_ = false;
};

}  // namespace gpusonde::library
