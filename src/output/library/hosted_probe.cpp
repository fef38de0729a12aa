#include "output/library/hosted_probe.hpp"

#include <utility>

#include "engine/probe/abi.hpp"
#include "engine/probe/forget.hpp"
#include "output/formats/json.hpp"
#include "output/library/host_shell.hpp"

namespace gpusonde::library {
namespace {

constexpr const char* kCancelled = "The run was cancelled.";

}  // namespace

HostedProbe::HostedProbe(std::shared_ptr<Context> context, const SettingsTree& settings,
                         const gpusonde_probe_options& options)
    : context_(std::move(context)) {
  Engine& engine = context_->engine();
  const SettingsTree tree = context_->settings_with(settings);
  // As from a failed look into a vault. Other credentials must not quietly take its place.
  for (const char* secret : {options.private_key, options.password}) {
    if (secret != nullptr && abi::view(secret).empty())
      throw UserError("The private key or the password is empty. Give NULL if there is none.");
  }
  if (options.run_command == nullptr) {
    probe_ = engine.open(engine.compile(tree),
                         {abi::view(options.private_key), abi::view(options.passphrase),
                          abi::view(options.password)});
    if (const Target& target = probe_->settings().target; target.protocol == Target::Protocol::kSsh)
      ticket_.emplace(context_->admission(), engine.loop(), target.ssh);
    return;
  }
  ProbeSettings compiled = engine.compile_own(tree);
  if (compiled.target.protocol != Target::Protocol::kSsh)
    throw UserError(
        "run_command cannot be combined with protocol:local or protocol:replay. Give only one.");
  compiled.target.protocol = Target::Protocol::kCallback;
  probe_ = engine.open_on(
      make_host_shell(engine.loop(), options.run_command, options.user, is_cancelled_),
      std::move(compiled));
}

HostedProbe::~HostedProbe() {
  drop_run();
  context_->engine().loop().ask_for_turn();
}

std::string HostedProbe::run() {
  EventLoop& loop = context_->engine().loop();
  const Deadline deadline = deadline_in(probe_->settings().timeout);
  // A copy, since the callback of another probe may close this one, which ends the wait.
  const std::shared_ptr<Context> context = context_;
  std::string result;
  std::string error;
  context->run_loop([&] {
    prepare(
        [&](const std::string& given, const std::string& failure) {
          result = given;
          error = failure;
        },
        deadline);
    const std::weak_ptr<Run> awaited = run_;
    try {
      loop.run_ready();  // A kept connection may have ended since the last run.
      if (!awaited.expired()) begin(deadline);
      loop.run_until([&] { return awaited.expired(); });
    } catch (...) {
      if (!awaited.expired()) drop_run();
      throw;
    }
  });
  loop.ask_for_turn();
  if (result.empty()) throw UserError(error.empty() ? kCancelled : error);
  return result;
}

void HostedProbe::start(Done done) {
  prepare(std::move(done), Deadline());
  const auto begin_now = [this] { begin(deadline_in(probe_->settings().timeout)); };
  ticket_ && !probe_->is_connected() ? ticket_->request(begin_now) : begin_now();
  context_->engine().loop().ask_for_turn();
}

void HostedProbe::prepare(Done done, Deadline lock_deadline) {
  if (run_) throw UserError("The probe's last run has not ended. Wait for it, or cancel it.");
  auto run = std::make_shared<Run>();
  run->done = std::move(done);
  if (uses_state_file_) run->kept.emplace(probe_->settings(), lock_deadline);
  const std::lock_guard lock(mutex_);
  *is_cancelled_ = false;
  run_ = std::move(run);
}

void HostedProbe::begin(Deadline deadline) {
  probe_->run(
      run_->kept ? std::make_shared<const ProbeState>(run_->kept->state) : state_, deadline,
      [this](Result&& result, ProbeState&& state) { finish(std::move(result), std::move(state)); });
}

void HostedProbe::finish(Result&& result, ProbeState&& state) {
  std::unique_lock lock(mutex_);
  if (*is_cancelled_) return;  // The task that cancel() has posted ends the run.
  const std::shared_ptr<Run> run = std::exchange(run_, nullptr);
  lock.unlock();
  if (ticket_) ticket_->give_back();
  if (run->kept) {
    run->kept->state = std::move(state);
    run->kept->save_and_report(result);
    run->kept.reset();  // The callback may start the next run, which takes the lock.
  } else if (state != *state_) {
    state_ = std::make_shared<const ProbeState>(std::move(state));
  }
  context_->log_run(result);
  run->done(format_json(result), "");
}

bool HostedProbe::cancel() {
  const std::lock_guard lock(mutex_);
  if (!run_) return false;
  *is_cancelled_ = true;
  context_->engine().loop().post([this, cancelled = std::weak_ptr(run_)] {
    if (cancelled.expired()) return;
    drop_run()("", kCancelled);
  });
  return true;
}

HostedProbe::Done HostedProbe::drop_run() {
  probe_->cancel();
  if (ticket_) ticket_->give_back();
  const std::lock_guard lock(mutex_);
  return run_ ? std::move(std::exchange(run_, nullptr)->done) : nullptr;
}

void HostedProbe::require_state_in_memory() const {
  if (uses_state_file_)
    throw UserError("This probe keeps its state in a file. Use 'gpusonde forget' on that.");
}

const ProbeState& HostedProbe::state() const {
  require_state_in_memory();
  return *state_;
}

void HostedProbe::replace_state(ProbeState state) {
  require_state_in_memory();
  if (run_) throw UserError("The state cannot change during a run. Wait for it, or cancel it.");
  state_ = std::make_shared<const ProbeState>(std::move(state));
}

bool HostedProbe::forget(const std::string& instance) {
  ProbeState next = state();
  const bool was_known =
      gpusonde::forget(context_->engine().plugins(), next, instance_named(next, instance));
  replace_state(std::move(next));
  return was_known;
}

}  // namespace gpusonde::library
