#include <gpusonde/probe.h>

#include <cstdlib>
#include <cstring>

#include "engine/probe/engine.hpp"
#include "engine/probe/forget.hpp"
#include "engine/probe/kept_state.hpp"
#include "output/formats/describe.hpp"
#include "output/formats/json.hpp"

struct gpusonde_probe {
  explicit gpusonde_probe(const gpusonde::SettingsTree& tree)
      : engine(tree), probe(engine.open(tree)) {}

  gpusonde::Engine engine;
  std::unique_ptr<gpusonde::Probe> probe;
  gpusonde::ProbeState state;
  bool uses_state_file = false;
};

namespace {

char* copy_of(const std::string& text) {
  char* copy = strdup(text.c_str());
  if (copy == nullptr) throw std::bad_alloc();
  return copy;
}

template <typename Pointer>
Pointer required(Pointer pointer, const char* name) {
  if (pointer == nullptr) throw gpusonde::UserError(std::string(name) + " must not be NULL.");
  return pointer;
}

template <typename Probe>
auto& state_of(Probe* probe) {
  if (required(probe, "The probe")->uses_state_file)
    throw gpusonde::UserError(
        "This probe keeps its state in a file. Use 'gpusonde forget' on that.");
  return probe->state;
}

template <typename Value, typename Function>
Value guarded(char** error, Value on_failure, const Function& function) noexcept {
  if (error != nullptr) *error = nullptr;
  try {
    return function();
  } catch (const std::exception& failure) {
    if (error != nullptr) *error = strdup(failure.what());
    return on_failure;
  }
}

}  // namespace

const char* gpusonde_version() {
  return GPUSONDE_VERSION;
}

char* gpusonde_describe(const char* settings_json, char** error) {
  return guarded<char*>(error, nullptr, [&] {
    const auto tree = gpusonde::settings_from_json(settings_json == nullptr ? "{}" : settings_json);
    const gpusonde::Plugins plugins(gpusonde::plugin_files(tree));
    return copy_of(gpusonde::describe_as_json(plugins.manifests()));
  });
}

gpusonde_probe* gpusonde_probe_open(const char* settings_json, char** error) {
  return guarded<gpusonde_probe*>(error, nullptr, [&] {
    return new gpusonde_probe(
        gpusonde::settings_from_json(required(settings_json, "The settings")));
  });
}

char* gpusonde_probe_run(gpusonde_probe* probe, char** error) {
  return guarded<char*>(error, nullptr, [&] {
    gpusonde::Probe& inner = *required(probe, "The probe")->probe;
    const auto deadline = gpusonde::deadline_in(inner.settings().timeout);
    std::optional<gpusonde::KeptState> kept;
    if (probe->uses_state_file) kept.emplace(inner.settings(), deadline);
    gpusonde::Result result = inner.run_and_wait(kept ? kept->state : probe->state, deadline);
    if (kept) kept->save_and_report(result);
    return copy_of(gpusonde::format_json(result));
  });
}

void gpusonde_probe_use_state_file(gpusonde_probe* probe) {
  if (probe != nullptr) probe->uses_state_file = true;
}

char* gpusonde_probe_export_state(const gpusonde_probe* probe, char** error) {
  return guarded<char*>(error, nullptr,
                        [&] { return copy_of(gpusonde::state_to_json(state_of(probe))); });
}

int gpusonde_probe_import_state(gpusonde_probe* probe, const char* state, char** error) {
  return guarded(error, -1, [&] {
    gpusonde::ProbeState& own = state_of(probe);
    required(state, "The state");
    try {
      own = gpusonde::state_from_json(state);
    } catch (const gpusonde::UserError& failure) {
      throw gpusonde::UserError(std::string("Cannot import the state: ") + failure.what() + ".");
    }
    return 0;
  });
}

int gpusonde_probe_forget(gpusonde_probe* probe, const char* instance, char** error) {
  return guarded(error, -1, [&] {
    gpusonde::ProbeState& state = state_of(probe);
    const std::string name = gpusonde::instance_named(state, instance == nullptr ? "" : instance);
    return gpusonde::forget(probe->engine.plugins(), state, name) ? 1 : 0;
  });
}

void gpusonde_probe_close(gpusonde_probe* probe) {
  delete probe;
}

void gpusonde_free(char* text) {
  std::free(text);
}
