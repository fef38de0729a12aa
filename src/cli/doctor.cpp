// gpusonde doctor: each step from the configuration to the fields, ending with the fix.
#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/setting_flags.hpp"
#include "cli/terminal.hpp"
#include "config/collector_choice.hpp"
#include "config/host_list.hpp"
#include "engine/probe/state_file.hpp"
#include "output/formats/grid.hpp"
#include "output/formats/statements.hpp"

namespace gpusonde::cli {
namespace {

std::string route_of(const SshTarget& target) {
  std::string route = target.user + "@" + target.place();
  if (!target.proxy_command.empty())
    route += ", by the ProxyCommand " + in_quotes(target.proxy_command);
  return target.jump ? route + ", through " + route_of(*target.jump) : route;
}

class Doctor final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{list_flag("host", "HOST", "A name, or USER@HOST:PORT", hosts_)};
    settings_.add_target(flags);
    settings_.add_login(flags);
    settings_.add_collectors(flags);
    settings_.add_state(flags);
    settings_.add_general(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde doctor ws01\n"
           "  gpusonde doctor monitor@gpu1 -i key -J bastion\n";
  }

  int run() override {
    SettingsTree tree = tree_for_host();
    Engine engine(tree);
    complete_collectors(tree, engine.plugins().manifests(), CollectorUse::kDoctor);
    allow_prompts(engine);
    std::unique_ptr<Probe> probe;
    try {
      const ProbeSettings settings = engine.compile(tree);
      if (settings.target.protocol == Target::Protocol::kSsh)
        passed("the settings lead to " + route_of(settings.target.ssh));
      probe = engine.open(settings);
    } catch (const UserError& error) {
      failed({Level::kUnknown, "", "", error.what(), ""});
      return conclude();
    }
    engine.loop().tracer = [this](const std::string& /*host*/, const std::string& step) {
      if (!step.starts_with("request ")) passed(step);
    };
    ProbeState state;
    const Result result = probe->run_and_wait(state, deadline_in(probe->settings().timeout));
    for (const Collection& collection : result.collections) report_fields(collection);
    for (const Statement& statement : statements_of(result)) {
      if (statement.level == Level::kOk) say("note", statement.text);
      if (statement.level != Level::kOk) failed(statement);
    }
    if (result.was_reached()) try_state(probe->settings());
    return conclude();
  }

 private:
  SettingsTree tree_for_host() const {
    HostList list;
    for (const std::string& host : hosts_) list.add_expression(host, "the host");
    if (list.hosts().size() > 1)
      throw UserError("doctor takes one host. For several, use 'gpusonde status'.");
    SettingsTree tree =
        list.hosts().empty() ? settings_.tree() : settings_.tree_for(list.hosts().front());
    tree.set("runs", "1", "doctor");
    return tree;
  }

  void report_fields(const Collection& collection) const {
    if (collection.failure) return;
    std::vector<std::string> unserved;
    for (const Output& output : collection.manifest->outputs) {
      const auto serves = [&](const Record& record) { return has_value(record.cell(output.name)); };
      if (output.kind != OutputKind::kInfo &&
          !std::all_of(collection.records.begin(), collection.records.end(), serves)) {
        unserved.push_back(output.name);
      }
    }
    passed(fmt::format(
        "collector {} found {}{}", collection.manifest->name,
        counted(collection.records.size(), collection.manifest->noun),
        unserved.empty() ? "" : "; not all serve " + shortened(joined(unserved, ", "), 200)));
  }

  void try_state(const ProbeSettings& settings) {
    try {
      const StateFile file(state_path(settings, StateOwner::kCheck), deadline_in(Seconds(1)));
      passed("state can be kept in " + settings.state_dir);
    } catch (const LockedStateError&) {
      passed("a check is using the state in " + settings.state_dir);
    } catch (const UserError& error) {
      failed(Level::kUnknown, error.what(), "Name a writable directory with --state-dir.");
    }
  }

  void say(const std::string& tag, const std::string& words) const {
    const std::string line =
        wrapped("....... " + printable(words, 2 * limits::kMessageBytes), style_.width, 8);
    print(tag + std::string(8 - std::min<size_t>(display_width(tag), 7), ' ') +
          line.substr(std::min<size_t>(line.size(), 8)) + "\n");
  }

  void passed(const std::string& words) const { say("ok", words); }

  void failed(const Statement& statement) {
    if (!statement.action.empty()) return failed(statement.level, statement.text, statement.action);
    const Problem problem =
        statement.problem != nullptr ? *statement.problem : Problem::remark(statement.text);
    failed(statement.level, problem.cause, problem.advice.empty() ? problem.cause : problem.advice);
  }

  void failed(Level level, const std::string& cause, const std::string& fix) {
    say(style_.paint(level, "FAILED"), cause);
    if (std::find(fixes_.begin(), fixes_.end(), fix) == fixes_.end()) fixes_.push_back(fix);
    worst_ = std::max(worst_, level);
  }

  int conclude() const {
    print(fixes_.empty() ? "\nNothing to fix.\n" : "\n");
    for (const std::string& fix : fixes_) say(style_.bold("Fix:"), fix);
    return exit_code_of(worst_);
  }

  SettingFlags settings_;
  std::vector<std::string> hosts_;
  views::Style style_ = style_for_stdout("auto");
  std::vector<std::string> fixes_;
  Level worst_ = Level::kOk;
};

}  // namespace

std::unique_ptr<Command> make_doctor() {
  return std::make_unique<Doctor>();
}

}  // namespace gpusonde::cli
