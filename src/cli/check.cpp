// gpusonde check: one probe run, with its state kept in a file.
#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/extra_opts.hpp"
#include "cli/output.hpp"
#include "cli/result_formats.hpp"
#include "cli/setting_flags.hpp"
#include "cli/terminal.hpp"
#include "cli/transcript_writer.hpp"
#include "config/value.hpp"
#include "engine/probe/engine.hpp"
#include "engine/probe/kept_state.hpp"

namespace gpusonde::cli {
namespace {

constexpr const char* kDefaultFormat = "nagios";

class Check final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags;
    settings_.add_target(flags);
    settings_.add_login(flags);
    settings_.add_collectors(flags);
    settings_.add_watches(flags);
    flags.push_back(settings_.runs_flag());
    flags.push_back(
        {"--unreachable", "STATE",
         "For a host that does not answer: unknown (the default), critical, warning or ok",
         [this](const auto& values) { take_unreachable(values.back()); }});
    flags.push_back(
        {"--fail-on",
         "STATE",
         "Exit with 0 if the status is less serious than this: unknown (the default), warning or "
         "critical",
         {},
         [this](const auto& given) {
           least_failing_ = static_cast<Level>(
               1 + Value("fail-on", given.back()).choice({"unknown", "warning", "critical"}));
         }});
    settings_.add_state(flags);
    settings_.add_general(flags);
    flags.insert(
        flags.end(),
        {Flag{std::string(kExtraOptsFlag),
              "[SECTION][@FILE]",
              "Take options from an INI file; those given here win",
              {}},
         Flag{"--format", "FORMAT",
              "nagios (the default), json, table, reason, zabbix, checkmk, influx or prometheus",
              // Checked at once, so that --extra-opts can name the line.
              [this](const auto& values) { format_for_one(format_ = values.back()); }},
         Flag{"--record",
              "FILE",
              "Add this run to a transcript",
              {},
              [this](const auto& given) { record_ = given.back(); }},
         switch_flag("--mask", "Record without names, UUIDs and serials", masks_),
         switch_flag("-v,--verbose", "Print each step on stderr", is_verbose_)});
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde check -H gpu1 -l monitor -i key --fingerprint SHA256:...\n"
           "  gpusonde check -H gpu1 -w 75 -c 85 --expect-count 8 --format table\n"
           "  gpusonde check --local --record gpu1.transcript --mask\n"
           "  gpusonde check --replay gpu1.transcript --format json\n\n"
           "Exits 0 for ok, 1 for warning, 2 for critical, and 3 for unknown or bad usage.\n"
           "With zabbix, checkmk, influx or prometheus, it exits 0 for any status.\n";
  }

  int run() override {
    const Deadline started = std::chrono::steady_clock::now();
    const ResultFormat& format = format_for_one(format_);
    if (masks_ && record_.value.empty()) throw UserError("--mask needs --record FILE.");
    const SettingsTree tree = settings_.tree();
    Engine engine(tree);
    settings_.check_config(engine);
    if (is_verbose_) trace_to_stderr(engine.loop());
    allow_prompts(engine);
    const std::unique_ptr<Probe> probe = engine.open(tree);
    const Deadline deadline =
        started + std::chrono::duration_cast<Deadline::duration>(probe->settings().timeout);

    KeptState kept(probe->settings(), deadline);
    std::optional<TranscriptWriter> transcript;
    try {
      if (!record_.value.empty()) transcript.emplace(*probe, record_.value, masks_);
    } catch (const UserError& error) {
      throw blamed_on(record_, error);
    }

    const size_t runs = probe->transcript() == nullptr ? 1 : probe->transcript()->runs.size();
    Level status = Level::kUnknown;
    for (size_t number = 1; number <= runs; ++number) {
      const ProbeState before = transcript ? kept.state : ProbeState();
      Result result = probe->run_and_wait(kept.state, deadline);
      if (number == runs) kept.save_and_report(result);
      try {
        if (transcript) transcript->append_last_run(before);
      } catch (const UserError& error) {
        result.add_problem(error.what());
      }
      judge_unreachable(result);
      if (std::string note = settings_.ignore_note({&result}); !note.empty())
        result.notes.push_back(std::move(note));
      if (number == runs || format_ == "json")
        print(format.one(result, engine.plugins().manifests()));
      status = result.status;
    }
    return format.exits_with_status && status >= least_failing_ ? exit_code_of(status) : 0;
  }

  // Some hosts read only stdout, in the format that they asked for. The others show stderr.
  void report_error(std::string_view message, const std::vector<std::string>& arguments) override {
    std::string format = format_;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (arguments[i] == "--format" && i + 1 < arguments.size()) format = arguments[i + 1];
      if (arguments[i].starts_with("--format="))
        format = arguments[i].substr(arguments[i].find('=') + 1);
    }
    const ResultFormat* known = find_format(format);
    if (known == nullptr) known = find_format(kDefaultFormat);
    if (known->error == nullptr) return Command::report_error(message, arguments);
    print(known->error(printable(message, 2 * limits::kMessageBytes)));
  }

 private:
  void take_unreachable(const std::string& word) {
    const Setting setting{word, "--unreachable"};
    if_unreachable_ = static_cast<Level>(
        Value("unreachable", setting).choice({"ok", "unknown", "warning", "critical"}));
  }

  void judge_unreachable(Result& result) const {
    if (!result.is_unreachable()) return;
    // A host that was last seen with a sick card is not well for being down.
    const bool is_only_down = result.alerts.empty() && result.problems.empty();
    result.status = is_only_down ? if_unreachable_ : std::max(result.status, if_unreachable_);
  }

  SettingFlags settings_;
  std::string format_ = kDefaultFormat;
  Level if_unreachable_ = Level::kUnknown;
  Level least_failing_ = Level::kUnknown;
  Setting record_;
  bool masks_ = false;
  bool is_verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> make_check() {
  return std::make_unique<Check>();
}

}  // namespace gpusonde::cli
