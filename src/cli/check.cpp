// gpusonde check: one probe run, with its state kept in a file.
#include <algorithm>
#include <utility>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/recorder.hpp"
#include "cli/setting_flags.hpp"
#include "cli/terminal.hpp"
#include "format/json.hpp"
#include "format/nagios.hpp"
#include "format/table.hpp"
#include "model/limits.hpp"
#include "model/text.hpp"
#include "probe/engine.hpp"
#include "probe/state_file.hpp"

namespace gpusonde::cli {
namespace {

// A check goes on without its state file, since a sick GPU must still be reported.
class KeptState {
 public:
  KeptState(const ProbeSettings& settings, Deadline deadline) : is_needed_(needs_state(settings)) {
    if (!settings.keeps_state()) return;
    try {
      file_.emplace(state_path(settings, settings.state_dir), deadline);
      state = file_->load(problems_);
    } catch (const LockedStateError&) {
      throw;
    } catch (const UserError& error) {
      give_up(error);
    }
  }

  void save_and_report(Result& result) {
    try {
      if (file_) file_->save(state);
    } catch (const UserError& error) {
      give_up(error);
    }
    for (std::string& problem : std::exchange(problems_, {}))
      result.add_problem(std::move(problem));
    if (!note_.empty()) result.notes.push_back(printable(note_, limits::kMessageBytes));
  }

  ProbeState state;

 private:
  void give_up(const UserError& error) {
    file_.reset();
    const std::string cause = std::string("State is not kept: ") + error.what();
    if (is_needed_) {
      problems_.push_back(cause +
                          " Runs cannot be counted without it. Name a writable directory "
                          "with --state-dir, or use --runs 1.");
    } else {
      note_ = cause + " A GPU that vanishes is noticed only with --expect or --expect-count.";
    }
  }

  bool is_needed_;
  std::optional<StateFile> file_;
  std::vector<std::string> problems_;
  std::string note_;
};

class Check final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags;
    settings_.add_target(flags);
    settings_.add_login(flags);
    settings_.add_collectors(flags);
    settings_.add_watches(flags);
    flags.push_back(
        settings_.single("--runs", "N", "Runs in a row for watches that count (3)", "runs"));
    settings_.add_state(flags);
    settings_.add_general(flags);
    flags.insert(flags.end(),
                 {text_flag("--format", "FORMAT", "nagios (the default), json or table", format_),
                  text_flag("--record", "FILE", "Add this run to a transcript", record_file_),
                  switch_flag("--mask", "Record without names, UUIDs and serials", masks_),
                  switch_flag("-v,--verbose", "Tell each step on stderr", is_verbose_)});
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde check -H gpu1 -l monitor -i key --fingerprint SHA256:...\n"
           "  gpusonde check -H gpu1 -w 75 -c 85 --expect-count 8 --format table\n"
           "  gpusonde check --local --record gpu1.transcript --mask\n"
           "  gpusonde check --replay gpu1.transcript --format json\n\n"
           "Exits 0 for ok, 1 for warning, 2 for critical, and 3 for unknown or bad usage.\n";
  }

  int run() override {
    const Deadline started = std::chrono::steady_clock::now();
    check_format(format_, {"nagios", "json", "table"});
    if (masks_ && record_file_.empty()) throw UserError("--mask needs --record FILE.");
    const SettingsTree tree = settings_.tree();
    Engine engine(tree);
    settings_.check_config(engine.plugins().manifests());
    if (is_verbose_) trace_to_stderr(engine.loop());
    allow_prompts(engine);
    const std::unique_ptr<Probe> probe = engine.open(tree);
    const Deadline deadline =
        started + std::chrono::duration_cast<Deadline::duration>(probe->settings().timeout);

    KeptState kept(probe->settings(), deadline);
    std::optional<Recorder> recorder;
    if (!record_file_.empty()) recorder.emplace(*probe, record_file_, masks_);

    const size_t runs = probe->transcript() == nullptr ? 1 : probe->transcript()->runs.size();
    Level status = Level::kUnknown;
    for (size_t number = 1; number <= runs; ++number) {
      const ProbeState before = recorder ? kept.state : ProbeState();
      Result result = probe->run_and_wait(kept.state, deadline);
      if (number == runs) kept.save_and_report(result);
      try {
        if (recorder) recorder->append_last_run(before);
      } catch (const UserError& error) {
        result.add_problem(error.what());
      }
      if (format_ == "json") print(format_json(result) + "\n");
      if (format_ == "nagios" && number == runs) print(format_nagios(result));
      if (format_ == "table" && number == runs) print(format_table(result));
      status = result.status;
    }
    return exit_code_of(status);
  }

  // A monitoring host reads stdout, in the format that it asked for.
  void report_error(std::string_view message, const std::vector<std::string>& arguments) override {
    const auto asks_for = [&](const std::string& format) {
      const std::string line = " " + joined(arguments, " ") + " ";
      return line.find(" --format " + format + " ") != std::string::npos ||
             line.find(" --format=" + format + " ") != std::string::npos;
    };
    if (asks_for("table")) return Command::report_error(message, arguments);
    print(asks_for("json") ? format_json_error(printable(message, 2 * limits::kMessageBytes)) + "\n"
                           : format_nagios_error(message));
  }

 private:
  SettingFlags settings_;
  std::string format_ = "nagios";
  std::string record_file_;
  bool masks_ = false;
  bool is_verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check() {
  return std::make_unique<Check>();
}

}  // namespace gpusonde::cli
