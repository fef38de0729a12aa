#include "cli/fleet_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "config/collector_choice.hpp"
#include "engine/fleet/fleet_judge.hpp"
#include "model/resources.hpp"
#include "output/formats/json_read.hpp"
#include "output/views/silences.hpp"

namespace gpusonde::cli {
namespace {

constexpr Seconds kQuietTime{1};
constexpr Seconds kProgressInterval{0.1};
constexpr size_t kBarCells = 30;

Flag filter_flag(const char* name, const char* value, const char* help, const char* needs,
                 std::string& typed) {
  return {name, value, help, [name, needs, &typed](const auto& values) {
            typed = trimmed(values.back());
            if (typed.empty()) throw UserError(fmt::format("{} needs {}.", name, needs));
          }};
}

}  // namespace

Flag FleetCommand::job_flag() {
  return filter_flag("--job", "ID", "Only what this Slurm job, pod or container holds",
                     "the id of a job", filter_.job);
}

std::vector<Flag> FleetCommand::flags() {
  std::vector<Flag> own = own_flags();
  if (can_filter_by_user())
    own.push_back(filter_flag("--user-name", "NAME", "Only what this user holds",
                              "the name of a user", filter_.user));
  server_.add(own);
  std::vector<Flag> flags = hosts_.around(std::move(own));
  flags.push_back(text_flag("--color", "WHEN", "auto (the default), always or never", colour_));
  flags.push_back(switch_flag("-v,--verbose", "Print each step on stderr", is_verbose_));
  return flags;
}

// In `usage`, --user is a filter, so people expect the same here.
void FleetCommand::print_hints(const std::vector<std::string>& arguments) const {
  const auto is_user = [](const std::string& word) {
    return word == "--user" || word.starts_with("--user=");
  };
  if (can_filter_by_user() && user_name().empty() && std::ranges::any_of(arguments, is_user))
    print_note(
        "--user is the account to log in to, as -l is. To see one user's GPUs, use --user-name.");
}

void FleetCommand::choose_collectors(SettingsTree& tree) const {
  const bool is_exact = hosts_.settings.from_flags().find("collectors") != nullptr;
  complete_collectors(tree, engine_->plugins().manifests(),
                      is_exact ? CollectorUse::kExactView : CollectorUse::kView);
}

Poller& FleetCommand::open(Poller::Options options) {
  style();
  engine_ = std::make_unique<Engine>(hosts_.settings.tree());
  hosts_.settings.check_config(*engine_);
  if (is_verbose_) trace_to_stderr(engine_->loop());
  allow_prompts(*engine_);
  std::vector<ProbeSettings> probes;
  for (const HostList list = hosts_.hosts(); const ListedHost& host : list.hosts()) {
    SettingsTree tree = hosts_.settings.tree_for(host);
    choose_collectors(tree);
    tree.set("runs", "1", "the view");  // People want to see a breach at once.
    Target& target = probes.emplace_back(engine_->compile_own(std::move(tree))).target;
    // A user that is not written with the host may be a monitoring account, which runs no jobs.
    if (host.settings.find("protocol:ssh:user") != nullptr)
      target.destination = ssh_destination(target, target.ssh.user);
  }
  poller_ = std::make_unique<Poller>(*engine_, states_, options);
  poller_->set_hosts(std::move(probes));
  return *poller_;
}

void FleetCommand::start_asking_server() {
  style();
  for (const auto& [path, setting] : hosts_.settings.from_flags().entries()) {
    if (path != "host" && path != "plugins")
      throw UserError(setting.origin +
                      " does nothing with --server, whose own settings count. Leave it out.");
  }
  engine_ = std::make_unique<Engine>(hosts_.settings.tree());
  if (hosts_.names_any()) {
    std::set<std::string>& names = named_hosts_.emplace();
    for (const HostList list = hosts_.hosts(); const ListedHost& host : list.hosts())
      names.insert(host.name);
  }
  take_answer(question_for_server()());
}

bool FleetCommand::needs_records(const Manifest& collector) const {
  return collector.is_of_devices() || collector.subject == SubjectKind::kProcess ||
         tells_of_resources(collector);
}

std::function<std::string()> FleetCommand::question_for_server() const {
  std::vector<std::string> wanted;
  for (const Manifest* one : engine_->plugins().manifests()) {
    if (needs_records(*one)) wanted.push_back(one->name);
  }
  return [server = server_, path = "/api/v1/results?records=" + joined(wanted, ",")] {
    return server.ask(path);
  };
}

void FleetCommand::take_answer(const std::string& text) {
  try {
    served_ = results_from_json(text, engine_->plugins().manifests());
  } catch (const UserError& error) {
    throw UserError(std::string("The server's answer cannot be used: ") + error.what() +
                    ". Check the URL.");
  }
  if (!named_hosts_) return;
  std::set<std::string> unseen = *named_hosts_;
  std::erase_if(served_, [&](const Result& result) { return unseen.erase(result.host) == 0; });
  if (!unseen.empty())
    throw UserError("The server does not watch " +
                    shortened(fold_hosts({unseen.begin(), unseen.end()}), 200) +
                    (server_.is_usual() ? ". To log in there yourself, add --no-server." : "."));
}

bool FleetCommand::has_server() {
  if (!hosts_.settings.shapes_probes()) server_.take_usual();
  return server_.is_given();
}

bool FleetCommand::gather(Poller::Options options) {
  if (has_server()) {
    start_asking_server();
    return true;
  }
  open(options);
  return sweep();
}

bool FleetCommand::gather_again(Seconds pause) {
  bool has_paused = false;
  Timer timer(engine_->loop());
  timer.at(deadline_in(pause), [&] { has_paused = true; });
  engine_->loop().run_until([&] { return has_paused; });
  if (poller_) return sweep();
  try {
    take_answer(question_for_server()());
  } catch (const ServerError& error) {
    if (!error.is_passing()) throw;
    if (!std::exchange(served_, {}).empty())
      print_note(error.what() + std::string(" Trying again."));
  }
  return true;
}

void FleetCommand::draw_progress() const {
  const size_t done = poller_->size() - poller_->unfinished();
  const std::string bar(kBarCells * done / poller_->size(), '#');
  print_to_stderr(fmt::format("\r[{:.<{}}] {}/{} hosts; Ctrl-C shows what has come\x1b[K", bar,
                              kBarCells, done, poller_->size()));
}

bool FleetCommand::sweep() {
  EventLoop& loop = engine_->loop();
  bool was_interrupted = false;
  const SignalWatch signals(loop, {SIGINT, SIGTERM}, [&](int) { was_interrupted = true; });
  Timer progress(loop);
  bool has_bar = false;
  const Task tick = [&] {
    has_bar = true;
    draw_progress();
    progress.at(deadline_in(kProgressInterval), tick);
  };
  if (isatty(STDERR_FILENO) != 0 && !is_verbose_) progress.at(deadline_in(kQuietTime), tick);
  poller_->sweep();
  loop.run_until([&] { return was_interrupted || poller_->unfinished() == 0; });
  if (has_bar) print_to_stderr("\r\x1b[K");
  if (!was_interrupted) {
    print_note(hosts_.settings.ignore_note(poller_->results()));
    return true;
  }

  std::vector<std::string> silent;
  for (size_t host = 0; host < poller_->size(); ++host) {
    if (poller_->result(host) == nullptr) silent.push_back(poller_->host(host).name);
  }
  print_to_stderr("gpusonde: Interrupted. No answer yet from " +
                  shortened(fold_hosts(silent), 300) + ".\n");
  return false;
}

Results FleetCommand::results() const {
  if (poller_) return poller_->results();
  Results all;
  for (const Result& result : served_) all.push_back(&result);
  return all;
}

Results FleetCommand::compared_results() {
  if (!poller_) return results();
  fleet::FleetJudge judge;
  for (size_t i = 0; i < poller_->size(); ++i) {
    if (const Result* result = poller_->result(i))
      judge.note(*result, *poller_->host(i).settings, now());
  }
  Results all;
  for (size_t i = 0; i < poller_->size(); ++i) {
    const Result* result = poller_->result(i);
    if (result == nullptr) continue;
    Result compared = *result;
    judge.judge(compared, *poller_->host(i).settings, {}, now());
    const bool has_more = compared.alerts.size() > result->alerts.size();
    all.push_back(has_more ? &compared_.emplace_back(std::move(compared)) : result);
  }
  return all;
}

std::string FleetCommand::silences_text(const Results& results) const {
  if (poller_) return {};
  std::vector<std::string> hosts;
  for (const Result* result : results) {
    hosts.push_back(result->host);
    if (!result->via.empty()) hosts.push_back(result->via);
  }
  return views::silences_text(server_.ask("/api/v1/silences"), style(), &hosts);
}

views::Style FleetCommand::style() const {
  return style_for_stdout(colour_);
}

}  // namespace gpusonde::cli
