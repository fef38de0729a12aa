#include "server/daemon/daemon.hpp"

#include <fmt/format.h>

#include <csignal>
#include <future>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "output/compat/exporters.hpp"
#include "output/formats/statements.hpp"
#include "server/daemon/host_views.hpp"
#include "server/daemon/systemd.hpp"
#include "server/http/routes.hpp"

namespace gpusonde::daemon {
namespace {

using notify::AlertChange;

constexpr Seconds kTick{0.5};
constexpr Seconds kLeastClockJump{5};

metrics::Catalog catalog_for(const Manifests& manifests, const ServerSettings& settings) {
  metrics::Catalog catalog = metrics::catalog_of(manifests, metrics::Detail::kFull);
  if (settings.has_dcgm_names) metrics::add_dcgm_families(catalog);
  if (settings.has_smi_exporter_names) metrics::add_smi_exporter_families(catalog);
  return catalog;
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
      alerts_(state_),
      silences_(state_),
      users_(state_),
      backend_(silences_, users_),
      probe_states_(state_),
      poller_(engine, probe_states_, kPolling),
      keeper_(engine, poller_, state_),
      reservations_(state_),
      ticking_(engine.loop()) {
  if (started_with_.history.is_enabled) {
    history_.emplace(folder_.path(), started_with_.history);
    backend_.history_dir = folder_.path();
  }
  alerts_.on_change = [this](const Alert& alert, AlertChange change) { on_change(alert, change); };
  add_sinks();
  connect_nodes();
  connect_reservations();
  backend_.has_tls = !configuration.http.key.empty();
  backend_.forget = [this](const std::string& host, const std::string& instance) {
    return forget(host, instance);
  };
  backend_.record_change = [this](const std::string& host, const std::string& instance,
                                  const char* name, const std::string& author,
                                  const std::string& words) {
    log::info(fmt::format("CHANGE {} {}. By {}: {}", host, name, author, words));
    if (history_)
      history_->add({wall_time(), host, instance, kChangeEventKind, name, "",
                     "By " + author + ": " + words, ""});
  };
  const server::HttpServer::Options http = configuration.http;
  apply(std::move(configuration));
  http_.emplace(
      http, [this](const server::Request& request) { return server::answer(backend_, request); });
}

Daemon::~Daemon() {
  backend_.hosts.close();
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
  poller_.set_hosts(std::move(configuration.probes));

  log_options_ = log_options;
  apply_receivers(configuration.receivers);
  stores_.apply(configuration.stores);
  publish_hosts();
  keeper_.apply(configuration.scheduling, std::move(configuration.scheduler));
  reservations_.apply(settings.reservations);
  if (history_) history_->change(settings.history);
  backend_.policy.set(std::move(configuration.policy));
  const Manifests& manifests = engine_.plugins().manifests();
  backend_.catalog.set(catalog_for(manifests, settings));
  backend_.brief_catalog.set(metrics::catalog_of(manifests, metrics::Detail::kBrief));
  for (const std::string& line : summary) log::info(line);
  tallies_.has_broken_plugin = !engine_.plugins().faults().empty();
  for (const std::string& words : engine_.plugins().omissions()) log::warning(words);
  tick();
}

void Daemon::publish_hosts() {
  std::vector<HostView> views;
  std::set<std::string> names;
  for (size_t i = 0; i < poller_.size(); ++i) {
    const PolledHost host = poller_.host(i);
    views.push_back(view_before_run(host, poller_.state(i), backend_.hosts.posted(host.name).get(),
                                    alerts_.of(host.name)));
    names.insert(host.name);
  }
  tallies_.hosts = views.size();
  backend_.hosts.set_hosts(std::move(views));
  fleet_judge_.keep_only(names);
  std::vector<store::StateStore::Change> changes;
  names.insert(kOwnAlerts);
  alerts_.keep_only(names, changes);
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
  ticking_.cancel();
  keeper_.stop_tests();
}

// In this order: the host table still has the view before the run until the sink that posts.
void Daemon::add_sinks() {
  poller_.add_sink([this](const Poller::Run& run) {
    ++tallies_.runs;
    tallies_.skipped_runs += run.skipped;
    log_failure(*run.result);
  });
  poller_.add_sink([this](const Poller::Run& run) {
    std::vector<store::StateStore::Change> changes = probe_states_.take_changes();
    alerts_.update(*run.result, run.settings, now(), changes);
    if (!changes.empty()) state_.put(std::move(changes));
  });
  if (history_) {
    poller_.add_sink([this](const Poller::Run& run) {
      const std::string& host = run.result->host;
      const auto before = backend_.hosts.posted(host);
      history_->add({run.result, std::move(run.devices), weight_of_run_after(*before),
                     run.settings.result_life()});
      for (store::Evidence& one : store::evidence_of(alerts_.of(host), *run.result, *before))
        history_->add(std::move(one));
    });
  }
  poller_.add_sink([this](const Poller::Run& run) { stores_.add(run.result); });
  poller_.add_sink([this](const Poller::Run& run) {
    const std::string& host = run.result->host;
    backend_.hosts.post(view_after_run(run, *backend_.hosts.posted(host), alerts_.of(host)));
  });
  poller_.add_sink(
      [this](const Poller::Run& run) { keeper_.take(*run.result, run.settings.result_life()); });
  poller_.add_sink([this](const Poller::Run& run) {
    pass_to_reservations(run.result->host, run.settings.unreachable.after);
  });
}

void Daemon::log_failure(const Result& result) const {
  const auto before = backend_.hosts.posted(result.host);
  const Problem* failure = result.failure();
  const Problem* earlier = before->runs == 0 ? nullptr : before->result->failure();
  if (failure == nullptr) {
    if (earlier != nullptr) log::info(result.host + " answers again.");
  } else if (earlier == nullptr || earlier->reason_name() != failure->reason_name()) {
    log::warning(
        fmt::format("{}: {}: {}", result.host, failure->reason_name(), failure->message()));
  }
}

// For the threads of requests.
std::optional<server::ForgottenAlerts> Daemon::forget(const std::string& host,
                                                      const std::string& instance) {
  const auto answer = std::make_shared<std::optional<server::ForgottenAlerts>>();
  change_from_request([this, host, instance, answer] {
    const auto forgotten = poller_.forget(host, instance);
    if (!forgotten) return;
    *answer = {forgotten->instance, forgotten->watches, backend_.hosts.posted(host)->runs};
    state_.put(probe_states_.take_changes());
  });
  return *answer;
}

// Makes the change on the loop, and returns once it is stored, or false if that has failed.
bool Daemon::change_from_request(const Task& change) {
  const auto promise = std::make_shared<std::promise<bool>>();
  std::future<bool> stored = promise->get_future();
  engine_.loop().post([this, change, promise] {
    try {
      change();
      state_.put({}, [this, promise] { promise->set_value(!state_.is_failing()); });
    } catch (const UserError&) {
      promise->set_exception(std::current_exception());
    }
  });
  if (stored.wait_for(std::chrono::seconds(10)) != std::future_status::ready)
    throw server::LoopTimeout();
  return stored.get();
}

void Daemon::amend(Result& result) const {
  keeper_.amend(result);
  test_loads_.withhold(result);
  reservations_.amend(result);
}

// At once, since `free` must not offer a card that was withheld or reserved after its last run.
void Daemon::show_host(const std::string& host, AlertSource source, std::vector<Alert> alerts) {
  const auto posted = backend_.hosts.posted(host);
  if (!posted) return;
  for (Alert& alert : alerts) alert.labels = posted->result->labels;
  std::vector<store::StateStore::Change> changes;
  const bool has_other_alerts = alerts_.set(host, source, std::move(alerts), changes);
  state_.put(std::move(changes));
  const Result& before = *posted->result;
  Result result = before;
  amend(result);
  const bool has_other_service = result.out_of_service != before.out_of_service;
  if (!has_other_alerts && !has_other_service && result.pod_names == before.pod_names &&
      result.bookings == before.bookings && alerts_.of(host).empty())
    return;
  HostView view = *posted;
  view.alerts = alerts_.of(host);
  view.result = std::make_shared<const Result>(std::move(result));
  backend_.hosts.post(std::move(view));
  if (has_other_service) reservations_.refresh(*backend_.hosts.posted(host));
}

void Daemon::watch_unpolled_hosts() {
  std::vector<std::string> names;
  std::vector<store::StateStore::Change> changes;
  for (const PolledHost& host : poller_.overdue()) {
    names.push_back(host.name);
    if (!alerts_.note_unpolled(host.name, *host.settings, now(), changes)) continue;
    HostView view = *backend_.hosts.posted(host.name);
    view.alerts = alerts_.of(host.name);
    backend_.hosts.post(std::move(view));
  }
  if (!changes.empty()) state_.put(std::move(changes));
  const bool were_all_polled = std::exchange(tallies_.unpolled_hosts, names.size()) == 0;
  if (names.empty()) return unpolled_complaint_.end("Every host is polled in time again.");
  if (were_all_polled) {
    unpolled_complaint_.raise("Not polled in time: " + shortened(fold_hosts(names), 200) +
                              ". Look at the server's load, or raise the interval.");
  }
}

void Daemon::on_change(const Alert& alert, AlertChange change) {
  for (auto& [name, dispatch] : dispatches_) dispatch.note(alert, change);
  std::string level(name_of(alert.level));
  if (change != AlertChange::kRaised)
    level = change == AlertChange::kResolved ? "resolved" : "unwatched";
  if (!alert.is_folded())
    log::info(
        fmt::format("{} {} {}: {}", upper_case(level), alert.host, alert.watch, alert.message));
  if (!history_) return;
  history_->add({change == AlertChange::kRaised ? alert.since : wall_time(), alert.host,
                 alert.subject.id, kAlertEventKind, alert.watch, level, alert.message,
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
  watch_unpolled_hosts();
  keeper_.tick();
  publish_nodes();
  reservations_.tick();
  backend_.answers.drop_old();
  if (http_) http_->drop_slow_clients();
  std::vector<notify::Deliveries> deliveries;
  if (!dispatches_.empty()) {
    const std::vector<Alert> standing = alerts_.all();
    const std::vector<notify::Silence> silences = silences_.active(wall_time());
    for (auto& [name, dispatch] : dispatches_) {
      dispatch.tick(standing, silences, now());
      deliveries.push_back(dispatch.queue().deliveries());
    }
  }
  backend_.vitals.set(take_vitals(tallies_, state_, history_ ? &*history_ : nullptr,
                                  stores_.tallies(), deliveries, *backend_.nodes.get()));
  if (!environment_variable("WATCHDOG_USEC").empty()) tell_systemd("WATCHDOG=1");
}

}  // namespace gpusonde::daemon
