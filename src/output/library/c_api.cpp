#include <gpusonde/probe.h>

#include <cstdlib>
#include <cstring>

#include "engine/probe/abi.hpp"
#include "output/formats/describe.hpp"
#include "output/library/host_shell.hpp"
#include "output/library/hosted_probe.hpp"

struct gpusonde_context {
  std::shared_ptr<gpusonde::library::Context> shared;
};

struct gpusonde_probe : gpusonde::library::HostedProbe {
  using HostedProbe::HostedProbe;

  bool has_context = false;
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

gpusonde::SettingsTree optional_settings(const char* json) {
  return gpusonde::settings_from_json(json == nullptr ? "{}" : json);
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
    const gpusonde::Plugins plugins(gpusonde::plugin_files(optional_settings(settings_json)));
    return copy_of(gpusonde::describe_as_json(plugins.manifests(), plugins.faults()));
  });
}

gpusonde_probe* gpusonde_probe_open(const char* settings_json, char** error) {
  return gpusonde_probe_open_with(settings_json, nullptr, error);
}

gpusonde_probe* gpusonde_probe_open_with(const char* settings_json,
                                         const gpusonde_probe_options* options, char** error) {
  return guarded<gpusonde_probe*>(error, nullptr, [&] {
    if (options != nullptr && options->size == 0)
      throw gpusonde::UserError("The options need their size: sizeof(gpusonde_probe_options).");
    const auto given = options == nullptr ? gpusonde_probe_options()
                                          : gpusonde::abi::copy_of<gpusonde_probe_options>(options);
    const auto settings = gpusonde::settings_from_json(required(settings_json, "The settings"));
    auto* probe = new gpusonde_probe(given.context == nullptr
                                         ? std::make_shared<gpusonde::library::Context>(settings)
                                         : given.context->shared,
                                     settings, given);
    probe->has_context = given.context != nullptr;
    return probe;
  });
}

char* gpusonde_probe_run(gpusonde_probe* probe, char** error) {
  return guarded<char*>(error, nullptr,
                        [&] { return copy_of(required(probe, "The probe")->run()); });
}

int gpusonde_probe_start(gpusonde_probe* probe, gpusonde_done* done, void* user, char** error) {
  return guarded(error, -1, [&] {
    required(done, "The callback");
    if (!required(probe, "The probe")->has_context)
      throw gpusonde::UserError("The probe has no context. Give it one in its options.");
    probe->start([=](const std::string& result, const std::string& failure) {
      done(user, probe, result.empty() ? nullptr : result.c_str(),
           failure.empty() ? nullptr : failure.c_str());
    });
    return 0;
  });
}

int gpusonde_probe_cancel(gpusonde_probe* probe) {
  return guarded(nullptr, 0, [&] { return probe != nullptr && probe->cancel() ? 1 : 0; });
}

void gpusonde_probe_use_state_file(gpusonde_probe* probe) {
  if (probe != nullptr) probe->use_state_file();
}

char* gpusonde_probe_export_state(const gpusonde_probe* probe, char** error) {
  return guarded<char*>(error, nullptr, [&] {
    return copy_of(gpusonde::state_to_json(required(probe, "The probe")->state()));
  });
}

int gpusonde_probe_import_state(gpusonde_probe* probe, const char* state, char** error) {
  return guarded(error, -1, [&] {
    required(probe, "The probe");
    required(state, "The state");
    gpusonde::ProbeState imported;
    try {
      imported = gpusonde::state_from_json(state);
    } catch (const gpusonde::UserError& failure) {
      throw gpusonde::UserError(std::string("Cannot import the state: ") + failure.what() + ".");
    }
    probe->replace_state(std::move(imported));
    return 0;
  });
}

int gpusonde_probe_forget(gpusonde_probe* probe, const char* instance, char** error) {
  return guarded(error, -1, [&] {
    return required(probe, "The probe")->forget(instance == nullptr ? "" : instance) ? 1 : 0;
  });
}

void gpusonde_probe_close(gpusonde_probe* probe) {
  delete probe;
}

void gpusonde_free(char* text) {
  std::free(text);
}

int gpusonde_command_output(gpusonde_command* command, int is_stderr, const char* bytes,
                            size_t length) {
  return guarded(nullptr, 0, [&] {
    return required(command, "The command")->add_output({bytes, length}, is_stderr != 0) ? 1 : 0;
  });
}

void gpusonde_command_exit(gpusonde_command* command, int exit_code) {
  const std::unique_ptr<gpusonde_command> owner(command);
  guarded(nullptr, 0, [&] {
    required(command, "The command")->exit(exit_code);
    return 0;
  });
}

void gpusonde_command_fail(gpusonde_command* command, gpusonde_command_failure why,
                           const char* message) {
  const std::unique_ptr<gpusonde_command> owner(command);
  guarded(nullptr, 0, [&] {
    required(command, "The command")->fail(why, gpusonde::abi::view(message));
    return 0;
  });
}

gpusonde_context* gpusonde_context_open(const char* settings_json, gpusonde_log* log, void* user,
                                        char** error) {
  return guarded<gpusonde_context*>(error, nullptr, [&] {
    auto shared =
        std::make_shared<gpusonde::library::Context>(optional_settings(settings_json), log, user);
    shared->engine().loop().descriptor();
    return new gpusonde_context{std::move(shared)};
  });
}

int gpusonde_context_descriptor(gpusonde_context* context) {
  return context == nullptr ? -1 : context->shared->engine().loop().descriptor();
}

int gpusonde_context_process(gpusonde_context* context, char** error) {
  return guarded(error, -1, [&] {
    // A copy, since a callback may close the context.
    const auto shared = required(context, "The context")->shared;
    shared->run_loop([&] { shared->engine().loop().run_once(); });
    return 0;
  });
}

void gpusonde_context_close(gpusonde_context* context) {
  if (context != nullptr) context->shared->stop_logging();
  delete context;
}
