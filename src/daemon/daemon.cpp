#include "daemon/daemon.hpp"

#include <fmt/format.h>

#include <csignal>
#include <future>

#include "daemon/host_views.hpp"
#include "daemon/systemd.hpp"
#include "format/statements.hpp"
#include "model/text.hpp"
#include "server/routes.hpp"

namespace gpusonde::daemon {
namespace {

using Turn = notify::AlertBook::Turn;

constexpr const char* kProbeKind = "probe";
constexpr Seconds kTick{0.5};
constexpr Seconds kLeastClockJump{5};

ProbeState state_in(const store::StateStore::Texts& texts, const std::string& host) {
  const auto stored = texts.find(host);
  try {
    if (stored != texts.end()) return state_from_json(stored->second);
  } catch (const UserError& error) {
    log::error("The state of " + host + " is damaged (" + error.what() +
               "), so its counts and learned cards start again.");
  }
  return {};
}

std::vector<std::string> needs_restart(const ServerSettings& old, const ServerSettings& next) {
  std::vector<std::string> paths;
  if (old.address != next.address || old.port != next.port) paths.emplace_back("server:listen");
  if (old.data_dir != next.data_dir) paths.emplace_back("server:data-dir");
  if (old.certificate_file != next.certificate_file || old.key_file != next.key_file)
    paths.emplace_back("server:tls");
  if (old.history.is_enabled != next.history.is_enabled)
    paths.emplace_back("server:history:enabled");
  return paths;
}

}  // namespace

Daemon::Daemon(Engine& engine, Configuration configuration)
    : engine_(engine),
      started_with_(configuration.server),
      folder_(started_with_.data_dir),
      state_(folder_.path() + "/state.db"),
      book_(state_),
      silences_(state_),
      backend_(silences_),
      schedule_(engine),
      ticking_(engine.loop()) {
  if (started_with_.history.is_enabled) {
    history_.emplace(folder_.path(), started_with_.history);
    backend_.history_dir = folder_.path();
  }
  book_.on_turn = [this](const HeldAlert& alert, Turn turn) { on_turn(alert, turn); };
  schedule_.on_run = [this](const Schedule::Run& run) { on_run(run); };
  backend_.has_tls = !configuration.http.key.empty();
  backend_.forget = [this](const std::string& host, const std::string& instance) {
    using Task = std::packaged_task<std::optional<std::vector<std::string>>()>;
    const auto task =
        std::make_shared<Task>([this, host, instance] { return schedule_.forget(host, instance); });
    auto ended = task->get_future();
    engine_.loop().post([task] { (*task)(); });
    if (ended.wait_for(std::chrono::seconds(5)) != std::future_status::ready)
      throw std::runtime_error("the loop did not answer");
    return ended.get();
  };
  const server::HttpServer::Options http = configuration.http;
  apply(std::move(configuration));
  http_.emplace(
      http, [this](const server::Request& request) { return server::answer(backend_, request); });
}

Daemon::~Daemon() {
  backend_.board.close();
}

std::string Daemon::url() const {
  const std::string& address = started_with_.address;
  return fmt::format("{}://{}:{}", backend_.has_tls ? "https" : "http",
                     address.find(':') == std::string::npos ? address : "[" + address + "]",
                     http_ ? http_->port() : 0);
}

// What can fail comes before what cannot be taken back.
void Daemon::apply(Configuration configuration) {
  const ServerSettings& settings = configuration.server;
  const std::vector<std::string> summary = configuration.summary();
  if (configuration.policy.admin_token.empty())
    configuration.policy.admin_token = folder_.admin_token();
  const log::Options log_options{settings.log_file, settings.logs_json, settings.logs_debug};
  log::open(log_options);
  const store::StateStore::Texts states = state_.read(kProbeKind);
  schedule_.apply(std::move(configuration.probes),
                  [&](const std::string& host) { return state_in(states, host); });

  log_options_ = log_options;
  apply_receivers(configuration.receivers);
  publish_hosts();
  if (history_) history_->change(settings.history);
  backend_.policy.set(std::move(configuration.policy));
  backend_.catalog.set(metrics::catalog_of(
      engine_.plugins().manifests(), {settings.has_dcgm_names, settings.has_smi_exporter_names}));
  for (const std::string& line : summary) log::info(line);
  tick();
}

void Daemon::publish_hosts() {
  HostViews views;
  std::set<std::string> names;
  for (const Schedule::Host& host : schedule_.hosts()) {
    views.push_back(
        view_before_run(host, backend_.board.posted(host.name).get(), book_.of(host.name)));
    names.insert(host.name);
  }
  tallies_.hosts = views.size();
  backend_.board.set_hosts(std::move(views));
  std::vector<store::StateStore::Change> changes;
  book_.keep_only(names, changes);
  state_.put(std::move(changes));
}

void Daemon::apply_receivers(const std::vector<notify::Receiver>& receivers) {
  std::set<std::string> names;
  for (const notify::Receiver& receiver : receivers) {
    names.insert(receiver.settings.name);
    const auto [entry, is_new] = dispatches_.try_emplace(receiver.settings.name, receiver, state_);
    if (!is_new) entry->second.change(receiver);
  }
  std::erase_if(dispatches_, [&](const auto& entry) { return !names.contains(entry.first); });
}

void Daemon::reload(const std::function<Configuration()>& reread) {
  tell_systemd("RELOADING=1");
  try {
    log::open(log_options_);
    Configuration configuration = reread();
    if (const auto paths = needs_restart(started_with_, configuration.server); !paths.empty()) {
      throw UserError("A change of " + joined(paths, " or ") + " needs a restart.");
    }
    tallies_.reload_failed = false;
    apply(std::move(configuration));
    log::info("The configuration was reloaded.");
  } catch (const UserError& error) {
    tallies_.reload_failed = true;
    try {
      log::open(log_options_);
    } catch (const UserError&) {
      // The file that is open takes the complaint.
    }
    log::error(std::string("The reload was refused, and the old configuration stays. ") +
               error.what());
  }
  tell_systemd("READY=1");
}

void Daemon::run(const std::function<Configuration()>& reread) {
  bool is_over = false;
  const SignalWatch signals(engine_.loop(), {SIGINT, SIGTERM, SIGHUP}, [&](int number) {
    if (number == SIGHUP) reload(reread);
    is_over = is_over || number != SIGHUP;
  });
  log::info(fmt::format("gpusonde {} is serving at {}", GPUSONDE_VERSION, url()));
  tell_systemd("READY=1\nSTATUS=Serving at " + url());
  engine_.loop().run_until([&] { return is_over; });
  tell_systemd("STOPPING=1");
  log::info("Stopping.");
}

void Daemon::on_run(const Schedule::Run& run) {
  const Result& result = *run.result;
  ++tallies_.runs;
  tallies_.skipped_runs += run.skipped;
  std::vector<store::StateStore::Change> changes;
  if (run.changed_state)
    changes.push_back(
        {kProbeKind, result.host, [state = run.changed_state] { return state_to_json(*state); }});
  book_.update(result, run.settings, now(), changes);
  if (!changes.empty()) state_.put(std::move(changes));

  const auto before = backend_.board.posted(result.host);
  backend_.board.post(view_after_run(run, *before, book_.of(result.host)));
  if (history_) history_->add(run.result, weight_of(run, *before));

  const std::optional<Failure>& failure = result.collections.front().failure;
  const std::optional<Failure>& earlier = before->result->collections.front().failure;
  if (failure && (before->runs == 0 || !earlier || earlier->reason != failure->reason)) {
    log::warning(fmt::format("{}: {}: {}", result.host, failure->reason, failure->message));
  }
  if (!failure && earlier && before->runs > 0) log::info(result.host + " answers again.");
}

void Daemon::on_turn(const HeldAlert& alert, Turn turn) {
  for (auto& [name, dispatch] : dispatches_) dispatch.note(alert, turn);
  std::string level(name_of(alert.level));
  if (turn != Turn::kRaised) level = turn == Turn::kResolved ? "resolved" : "unwatched";
  if (!alert.is_folded)
    log::info(
        fmt::format("{} {} {}: {}", upper_case(level), alert.host, alert.watch, alert.message));
  if (!history_) return;
  history_->add({turn == Turn::kRaised ? alert.since : wall_time(), alert.host, alert.instance,
                 "alert", alert.watch, level, alert.message,
                 joined({alert.key(), level, format_time(alert.since)}, " ")});
}

void Daemon::watch_clock() {
  const Seconds offset =
      Seconds(std::chrono::system_clock::now().time_since_epoch()) - now().time_since_epoch();
  const Seconds jump = offset - clock_offset_.value_or(offset);
  clock_offset_ = offset;
  if (abs(jump) < kLeastClockJump) return;
  ++tallies_.clock_jumps;
  log::warning(
      fmt::format("The clock has jumped {} by {:.0f} s. Polling goes on; history and silences "
                  "follow the new time.",
                  jump.count() > 0 ? "ahead" : "back", std::abs(jump.count())));
}

void Daemon::tick() {
  ticking_.at(deadline_in(kTick), [this] { tick(); });
  watch_clock();
  if (http_) http_->drop_slow_clients();
  std::vector<notify::Deliveries> deliveries;
  if (!dispatches_.empty()) {
    const std::vector<HeldAlert> standing = book_.all();
    const std::vector<notify::Silence> silences = silences_.active(wall_time());
    for (auto& [name, dispatch] : dispatches_) {
      dispatch.tick(standing, silences, now());
      deliveries.push_back(dispatch.courier().deliveries());
    }
  }
  backend_.vitals.set(take_vitals(tallies_, state_, history_ ? &*history_ : nullptr, deliveries));
  if (!environment_variable("WATCHDOG_USEC").empty()) tell_systemd("WATCHDOG=1");
}

}  // namespace gpusonde::daemon
