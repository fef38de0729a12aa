#include "cli/fleet_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "model/limits.hpp"
#include "model/text.hpp"
#include "system/files.hpp"

namespace gpusonde::cli {
namespace {

constexpr Seconds kQuietTime{1};
constexpr Seconds kProgressInterval{0.1};
constexpr size_t kBarCells = 30;

void add_standard_input(HostList& list) {
  list.add_file(read_descriptor(STDIN_FILENO, "the standard input", limits::kStoredBytes),
                "the standard input");
}

void add_named(HostList& list, const std::vector<std::string>& arguments,
               const std::vector<std::string>& files) {
  for (const std::string& argument : arguments) {
    if (argument == "-") add_standard_input(list);
    if (argument != "-") list.add_expression(argument, "the host list");
  }
  for (const std::string& file : files) {
    if (file == "-") add_standard_input(list);
    if (file != "-")
      list.add_file(read_file(file, "the hosts file", limits::kStoredBytes), in_quotes(file));
  }
}

}  // namespace

std::vector<Flag> FleetCommand::flags() {
  std::vector<Flag> flags{
      list_flag("hosts", "HOSTS...",
                "Names, ranges such as 'gpu[01-12]', USER@HOST:PORT, or - for the standard input",
                host_arguments_),
      list_flag("--hosts-file", "FILE", "The same in a file, or ansible-inventory --list",
                host_files_)};
  for (Flag& flag : own_flags()) flags.push_back(std::move(flag));
  settings_.add_target(flags);
  settings_.add_login(flags);
  settings_.add_collectors(flags);
  settings_.add_watches(flags);
  settings_.add_state(flags);
  settings_.add_general(flags);
  flags.push_back(text_flag("--color", "WHEN", "auto (the default), always or never", colour_));
  flags.push_back(switch_flag("-v,--verbose", "Tell each step on stderr", is_verbose_));
  return flags;
}

HostList FleetCommand::listed_hosts() const {
  HostList list;
  const SettingsTree& given = settings_.from_flags();
  if (const Setting* host = given.find("host")) list.add_expression(host->value, "-H");
  if (given.find("protocol:local") != nullptr || given.find("protocol:replay") != nullptr) {
    if (!host_arguments_.empty() || !host_files_.empty())
      throw UserError("--local and --replay take no list of hosts.");
    if (list.hosts().empty()) list.add({});
    return list;
  }
  add_named(list, host_arguments_, host_files_);
  if (list.hosts().empty() && host_arguments_.empty() && host_files_.empty()) {
    for (const ConfiguredProbes& probes : settings_.config().probes) {
      for (const std::string& host : probes.hosts)
        list.add_expression(host, "the configuration file");
    }
    if (list.hosts().empty() && isatty(STDIN_FILENO) == 0) add_standard_input(list);
  }
  if (list.hosts().empty()) {
    throw UserError(
        "There are no hosts. Name some, as in 'gpu[01-12]', or use --hosts-file, --config or "
        "--local.");
  }
  return list;
}

// The views need `gpus`, and `processes` too unless --collector leaves it out.
void FleetCommand::choose_collectors(SettingsTree& tree) const {
  const Setting* given = tree.find("collectors");
  const std::string chosen = given == nullptr ? "default" : joined(split(given->value, "\n"), ",");
  const bool is_exact = settings_.from_flags().find("collectors") != nullptr;
  tree.set("collectors", "gpus," + chosen + (is_exact ? "" : ",processes"),
           given == nullptr ? "the view" : given->origin);
}

ProbeSettings FleetCommand::settings_of(const ListedHost& host) {
  SettingsTree tree = settings_.config().settings_for(host.name);
  tree.override_with(settings_.from_flags());
  tree.override_with(host.settings);
  choose_collectors(tree);
  if (!host.name.empty()) tree.set("host", host.name, "the host list");
  tree.set("runs", "1", "the view");  // People want to see a breach at once.
  return engine_->compile_own(std::move(tree));
}

Fleet& FleetCommand::open(bool keeps_connections) {
  style();
  engine_ = std::make_unique<Engine>(settings_.tree());
  settings_.check_config(engine_->plugins().manifests());
  if (is_verbose_) trace_to_stderr(engine_->loop());
  allow_prompts(*engine_);
  std::vector<ProbeSettings> probes;
  for (const HostList list = listed_hosts(); const ListedHost& host : list.hosts())
    probes.push_back(settings_of(host));
  fleet_ = std::make_unique<Fleet>(*engine_, std::move(probes), Fleet::Options{keeps_connections});
  return *fleet_;
}

void FleetCommand::draw_progress() const {
  const size_t done = fleet_->size() - fleet_->unfinished();
  const std::string bar(kBarCells * done / fleet_->size(), '#');
  print_to_stderr(fmt::format("\r[{:.<{}}] {}/{} hosts; Ctrl-C shows what has come\x1b[K", bar,
                              kBarCells, done, fleet_->size()));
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
  fleet_->sweep();
  loop.run_until([&] { return was_interrupted || fleet_->unfinished() == 0; });
  if (has_bar) print_to_stderr("\r\x1b[K");
  if (!was_interrupted) return true;

  std::vector<std::string> silent;
  for (size_t host = 0; host < fleet_->size(); ++host) {
    if (fleet_->result(host) == nullptr) silent.push_back(fleet_->name(host));
  }
  print_to_stderr("gpusonde: Interrupted. No answer yet from " +
                  shortened(fold_hosts(silent), 300) + ".\n");
  return false;
}

views::Results FleetCommand::results() const {
  views::Results all;
  for (size_t host = 0; host < fleet_->size(); ++host) {
    if (const Result* result = fleet_->result(host)) all.push_back(result);
  }
  return all;
}

views::Style FleetCommand::style() const {
  return style_for_stdout(colour_);
}

}  // namespace gpusonde::cli
