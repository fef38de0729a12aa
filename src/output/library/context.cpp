#include "output/library/context.hpp"

#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde::library {

Context::Context(SettingsTree defaults, gpusonde_log* callback, void* user)
    : defaults_(std::move(defaults)), log_(callback), user_(user), engine_(defaults_) {
  if (log_ == nullptr) return;
  engine_.loop().tracer = [this](const std::string& host, const std::string& step) {
    log(GPUSONDE_LOG_DEBUG, host, step);
  };
  for (const std::string& fault : engine_.plugins().faults()) log(GPUSONDE_LOG_WARNING, "", fault);
}

SettingsTree Context::settings_with(const SettingsTree& own) const {
  SettingsTree tree = defaults_;
  tree.override_with(own);
  if (plugin_files(tree) != plugin_files(defaults_))
    throw UserError(
        "A probe uses the plugins of its context. Give the setting 'plugins' to the context "
        "instead.");
  return tree;
}

void Context::log(gpusonde_log_level level, const std::string& host,
                  const std::string& message) const {
  if (log_ == nullptr) return;
  log_(user_, level, printable(host, limits::kMessageBytes).c_str(),
       printable(message, limits::kMessageBytes).c_str());
}

void Context::log_run(const Result& result) const {
  if (log_ == nullptr) return;
  const std::string trouble = trouble_in(result);
  const std::string status = "the status is " + std::string(name_of(result.status));
  log(trouble.empty() ? GPUSONDE_LOG_INFO : GPUSONDE_LOG_WARNING, result.host,
      trouble.empty() ? status : status + ": " + trouble);
}

void Context::stop_logging() {
  log_ = nullptr;
}

void Context::run_loop(const Task& turns) {
  if (std::exchange(is_in_loop_, true))
    throw UserError("A callback cannot wait for a run. Use gpusonde_probe_start() there.");
  try {
    turns();
  } catch (...) {
    is_in_loop_ = false;
    throw;
  }
  is_in_loop_ = false;
}

}  // namespace gpusonde::library
