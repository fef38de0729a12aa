#include "server/nodes/keeper.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_range.hpp"
#include "base/text.hpp"
#include "model/devices.hpp"
#include "server/nodes/node_json.hpp"
#include "server/notify/stored.hpp"

namespace gpusonde::nodes {
namespace {

constexpr const char* kNodeKind = "node";
constexpr const char* kBreakerKind = "breaker";
constexpr size_t kMostComparedHosts = 30;

bool is_free_for_test(const std::optional<Standing>& standing) {
  return standing && standing->mark == Standing::Mark::kNone && standing->jobs == 0;
}

void render(Entry& entry, const Situation& situation, bool has_changed) {
  std::string awaited = awaited_by(entry.node, situation);
  if (entry.node.is_out() && !entry.forbidden_pods.empty())
    awaited = "a disruption budget, which forbids evicting " +
              shortened(joined(entry.forbidden_pods, ", "), 300);
  if (!entry.trouble.empty()) awaited = "the scheduler: " + entry.trouble;
  if (!has_changed && entry.shown && awaited == entry.awaited) return;
  Json shown = shown_json(entry.host, entry.node);
  if (!awaited.empty()) shown["waiting_for"] = awaited;
  entry.shown = std::make_shared<const std::string>(json_text(shown));
  entry.awaited = std::move(awaited);
}

}  // namespace

Keeper::Keeper(Engine& engine, Poller& poller, store::StateStore& state)
    : poller_(poller),
      state_(state),
      tests_(engine, [this](TestDue due, HostReport report) { end_test(due, std::move(report)); }),
      reconciler_(
          engine.loop(), state, [this](const std::string& host) { return find(host); },
          [this](Entry& entry, bool has_changed) { review(entry, has_changed); }) {
  notify::read_each(state, kNodeKind, [&](const std::string& host, const Json& one) {
    others_[host] = node_from(one);
  });
  notify::read_each(state, kBreakerKind,
                    [&](const std::string&, const Json& one) { breaker_ = breaker_from(one); });
}

const SchedulerSettings& Keeper::settings() const {
  if (!settings_)
    throw UserError("This server does not manage nodes. Add a [scheduler] to its configuration.");
  return *settings_;
}

Situation Keeper::situation_of(const Entry& entry) const {
  return {settings(), entry.health, entry.standing, wall_time()};
}

Entry* Keeper::find(const std::string& host) {
  const auto found = entries_.find(host);
  return found == entries_.end() ? nullptr : &found->second;
}

void Keeper::apply(const std::optional<SchedulerSettings>& settings,
                   std::shared_ptr<Scheduler> scheduler) {
  const bool is_new_fleet = entries_.empty() && others_.empty();
  settings_ = settings;
  std::set<std::string> names;
  for (size_t i = 0; settings && i < poller_.size(); ++i) names.insert(poller_.host(i).name);
  std::erase_if(entries_, [&](const auto& named) {
    if (names.contains(named.first)) return false;
    tests_.stop(named.first, "The host is no longer watched");
    others_[named.first] = named.second.node;
    return true;
  });
  reconciler_.use(std::move(scheduler), settings.value_or(SchedulerSettings()));
  if (settings) {
    for (size_t i = 0; i < poller_.size(); ++i) add_entry(poller_.host(i), is_new_fleet);
  }
  std::vector<std::string> forsaken;
  for (const auto& [host, node] : others_) {
    on_change(host, {});
    if (node.may_be_drained) forsaken.push_back(host);
  }
  if (!forsaken.empty())
    log::warning("These hosts stay drained, and this server no longer looks after them: " +
                 shortened(fold_hosts(forsaken), 300));
}

void Keeper::add_entry(const PolledHost& host, bool is_new_fleet) {
  const auto [place, is_added] = entries_.try_emplace(host.name);
  Entry& entry = place->second;
  entry.host = host.name;
  entry.node_name = host.settings->node_name();
  entry.health.fault.clear();  // The settings may have changed what quarantines.
  entry.asked_pods.clear();
  entry.pod_failures = 0;
  Node& node = entry.node;
  bool has_changed = false;
  if (auto stored = others_.extract(host.name)) {
    node = std::move(stored.mapped());
    tell_steps(entry, false);  // A crash may have kept them from the history.
  } else if (is_added) {
    node.since = wall_time();
    if (settings().tests_new && !is_new_fleet) hold_until_proved(node, situation_of(entry));
    has_changed = true;
  }
  if (node.state == NodeState::kTesting && (is_added || !settings().acts)) {
    abandon_test(node, is_added ? "The server has restarted." : "scheduler:act is off.",
                 wall_time());
    has_changed = true;
  }
  review(entry, has_changed);
  if (is_added && !has_changed) on_change(entry.host, alerts_of(entry.host, node));
}

void Keeper::take(const Result& result, Seconds life) {
  Entry* entry = find(result.host);
  if (entry == nullptr) return;
  entry->health = health_of(result, settings());
  entry->health_expires = deadline_in(life);
  if (settings().kind == SchedulerKind::kKubernetes && result.failure() == nullptr) {
    entry->pods = cards_by_pod(result);
    reconciler_.attend_pods(*entry);
  }
  review(*entry, false);
}

void Keeper::review(Entry& entry, bool has_changed) {
  Node& node = entry.node;
  const Situation situation = situation_of(entry);
  has_changed |=
      advance(node, situation, [&] { return breaker_admits(entry.host, situation.now); });
  has_changed |= note_place(entry);

  if (node.state != NodeState::kTesting) {
    tests_.stop(entry.host, "The node's state has changed");
  } else if (entry.standing &&
             (entry.standing->jobs > 0 || entry.standing->mark == Standing::Mark::kForeign)) {
    tests_.stop(entry.host,
                entry.standing->jobs > 0 ? "A job has arrived" : "Someone has taken the host out");
  }
  if (has_changed) {
    store(entry);
    tell_steps(entry, true);
  }
  reconciler_.attend(entry, node.state == NodeState::kTesting);

  render(entry, situation, has_changed);
  if (has_changed || std::exchange(entry.has_new_names, false))
    on_change(entry.host, alerts_of(entry.host, node));
}

bool Keeper::breaker_admits(const std::string& host, Time now) {
  if (breaker_.tripped) return false;
  const bool admits = breaker_.admits(host, now, settings().breaker_window,
                                      Breaker::limit(settings(), entries_.size()));
  store_breaker();
  return admits;
}

// A mark in one scheduler, or under one name, says nothing of another. Returns whether that is new.
bool Keeper::note_place(Entry& entry) const {
  Node& node = entry.node;
  const std::string place =
      settings().kind == SchedulerKind::kNone
          ? ""
          : fmt::format("{} as {}", name_of(settings().kind), entry.node_name);
  if (!node.may_be_drained || node.drained_in == place) return false;
  if ((std::exchange(node.is_drained, false) || entry.is_asking) && !node.drained_in.empty())
    node.add_step(wall_time(), "left-behind", kByServer,
                  "It may stay drained in " + node.drained_in + ". Resume it there yourself.");
  node.drained_in = place;
  entry.standing.reset();
  entry.looked = {};
  return true;
}

// At once, since a site's command cannot be asked what it has done.
void Keeper::store(const Entry& entry) {
  state_.put({notify::stored_as(kNodeKind, entry.host, stored_json(entry.node))}, [] {});
}

void Keeper::store_breaker() {
  state_.put({notify::stored_as(kBreakerKind, "", stored_json(breaker_))}, [] {});
}

void Keeper::tell_steps(Entry& entry, bool is_news) const {
  for (const Step& step : entry.node.steps) {
    if (step.number <= entry.told_steps) continue;
    entry.told_steps = step.number;
    const std::string message = "By " + step.by + (step.why.empty() ? "." : ": " + step.why);
    if (is_news) log::info(fmt::format("NODE {} {}. {}", entry.host, step.name, message));
    on_event({step.time, entry.host, std::string(kHostInstance), kNodeEventKind, step.name,
              std::string(name_of(step.state)), message,
              fmt::format("node {} {} {}", entry.host, step.number, format_time(step.time))});
  }
}

// No test starts on old news.
void Keeper::expire(Entry& entry, Deadline moment) {
  if (moment > entry.health_expires) entry.health.expire();
  if (moment - entry.looked > settings().interval + Seconds(2)) entry.standing.reset();
  if (entry.node.state != NodeState::kInService || entry.node.may_be_drained) review(entry, false);
}

void Keeper::tick() {
  if (!settings_) return;
  reconciler_.ping();
  // Routine tests keep cards from being free, so they take no more hosts than the breaker would.
  const size_t most = settings().parallel;
  const size_t most_routine = std::min(most, Breaker::limit(settings(), entries_.size()));
  const Deadline moment = now();
  std::vector<Entry*> pairs;
  size_t asked = 0;
  for (auto& [host, entry] : entries_) {
    expire(entry, moment);
    const Node& node = entry.node;
    const TestDue due = tests_.has(host) ? TestDue::kNone : test_due(node, situation_of(entry));
    if (due == TestDue::kRetest && tests_.size() < most) start_tests({&entry}, due);
    const size_t room = due == TestDue::kPairs ? std::max<size_t>(most_routine, 4) : most_routine;
    if (due < TestDue::kRoutine || tests_.size() + asked + pairs.size() >= room) {
      if (!node.is_out() && !node.may_be_drained && !tests_.has(host)) entry.trouble.clear();
      continue;
    }
    if (!is_free_for_test(entry.standing)) {
      reconciler_.attend(entry, true);
      asked += entry.is_asking ? 1 : 0;
    } else if (due == TestDue::kRoutine) {
      start_tests({&entry}, due);
    } else {
      pairs.push_back(&entry);
    }
  }
  if (pairs.size() >= 2 && asked == 0) start_tests(pairs, TestDue::kPairs);
}

void Keeper::start_tests(const std::vector<Entry*>& entries, TestDue due) {
  std::vector<diag::Candidate> hosts;
  for (size_t i = 0; i < poller_.size(); ++i) {
    const PolledHost host = poller_.host(i);
    if (std::ranges::count(entries, host.name, &Entry::host) == 0) continue;
    hosts.push_back(
        {host.name, *host.settings, std::make_shared<const ProbeState>(poller_.state(i))});
    hosts.back().settings.collectors = host.settings->test_collectors;
  }
  // One host has no like hosts beside it, so those that passed earlier stand in.
  diag::Speeds speeds;
  std::map<std::string, size_t> compared;
  for (const auto& [host, other] : entries_) {
    const std::optional<HostReport>& report = other.node.report;
    if (!report || report->status() != Level::kOk || &other == entries.front() ||
        ++compared[report->kind] > kMostComparedHosts)
      continue;
    for (const TestResult& test : report->tests) speeds.add(report->kind, test);
  }
  tests_.start(std::move(hosts), due, settings().tests, std::move(speeds));
  for (Entry* entry : entries) {
    begin_test(entry->node, due, wall_time());
    review(*entry, true);
  }
}

void Keeper::end_test(TestDue due, HostReport report) {
  for (const TestResult& test : report.tests) ++test_counts_[{test.name, test.outcome}];
  Entry* entry = find(report.host);
  if (entry == nullptr || entry->node.state != NodeState::kTesting) return;
  nodes::end_test(entry->node, due, std::move(report), situation_of(*entry));
  review(*entry, true);
}

void Keeper::obey(const std::vector<std::string>& hosts, const Order& order) {
  settings();
  std::map<Entry*, Node> changed;
  for (const std::string& host : hosts) {
    Entry* entry = find(host);
    if (entry == nullptr) throw UserError("This server does not watch " + in_quotes(host) + ".");
    try {
      nodes::obey(changed[entry] = entry->node, order, situation_of(*entry));
    } catch (const UserError& error) {
      throw UserError(host + ": " + error.what());
    }
  }
  for (auto& [entry, node] : changed) {
    entry->node = std::move(node);
    entry->looked = {};
    entry->standing.reset();
    review(*entry, true);
  }
}

void Keeper::reset_breaker(const std::string& by) {
  settings();
  breaker_ = {};
  store_breaker();
  log::info("The breaker was reset by " + by + ".");
  on_event({wall_time(), kServerHost, "server", kNodeEventKind, "breaker-reset", "",
            "By " + by + ".", ""});
  for (auto& [host, entry] : entries_) review(entry, false);
}

void Keeper::amend(Result& result) const {
  const auto found = entries_.find(result.host);
  result.out_of_service.clear();
  result.is_only_tested = false;
  if (found == entries_.end()) return;
  const Node& node = found->second.node;
  if (node.state != NodeState::kInService)
    result.out_of_service =
        std::string(name_of(node.state)) + (node.is_routine ? "" : ": " + node.reason);
  if (!node.owed_repair.empty()) result.out_of_service = "needs-repair: " + node.owed_repair;
  result.is_only_tested = node.is_routine && node.owed_repair.empty();
  result.name_pods(found->second.pod_names);
}

Overview Keeper::overview() const {
  Overview overview{settings_, {},          settings_ ? breaker_.tripped : std::nullopt, 0, "",
                    false,     test_counts_};
  if (!settings_) return overview;
  overview.breaker_limit = Breaker::limit(settings(), entries_.size());
  overview.trouble = reconciler_.trouble();
  overview.rows.reserve(entries_.size());
  std::vector<std::string> troubled;
  for (const auto& [host, entry] : entries_) {
    const Node& node = entry.node;
    overview.rows.push_back(
        {host, node.state, !node.steps.empty() || !entry.awaited.empty(), entry.shown});
    const bool is_stuck = !entry.trouble.empty() && entry.failures >= 2;
    if (!is_stuck && entry.pod_failures < 2) continue;
    troubled.push_back(host);
    overview.trouble = is_stuck ? entry.trouble : entry.pod_trouble;
    overview.keeps_sick_hosts = overview.keeps_sick_hosts || (is_stuck && node.may_be_drained &&
                                                              node.is_out() && !node.is_drained);
  }
  if (!troubled.empty())
    overview.trouble = "For " + shortened(fold_hosts(troubled), 200) + ": " + overview.trouble;
  return overview;
}

}  // namespace gpusonde::nodes
