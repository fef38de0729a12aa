// gpusonde commands: everything that can be run or read on a target, for a security review.
#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/chosen_collectors.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "cli/setting_flags.hpp"
#include "remote/active/tester_script.hpp"
#include "remote/plain_transport.hpp"
#include "remote/request.hpp"
#include "remote/runner_script.hpp"

namespace gpusonde::cli {
namespace {

std::string entry_of(const Template& pattern) {
  std::string text = fmt::format(
      "  {}{}\n    {} {}\n", pattern.id, pattern.sensitive ? " (only when asked for)" : "",
      pattern.reads_files ? "reads" : "runs", joined(pattern.words, " "));
  if (!pattern.filter.empty()) {
    text += "    keeps the lines that match " + joined(pattern.filter, " or ") + "\n";
  }
  if (pattern.last_lines > 0) text += fmt::format("    sends the last {}\n", pattern.last_lines);
  return text;
}

std::string plain_lines(const Manifests& manifests) {
  std::string text = needs_boot(manifests) ? plain_line(boot_template(), {}) + "\n" : "";
  for (const Template* pattern : templates_of(manifests)) {
    std::vector<std::string> placeholders;
    for (const ArgumentType type : argument_types(*pattern))
      placeholders.push_back("{" + std::string(name_of(type)) + "}");
    const std::string line = plain_line(*pattern, placeholders) +
                             (pattern->sensitive ? "  # only when asked for\n" : "\n");
    if (("\n" + text).find("\n" + line) == std::string::npos) text += line;
  }
  return text;
}

class Commands final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags;
    settings_.add_collectors(flags);
    settings_.add_general(flags);
    flags.push_back(
        switch_flag("--runner", "Print the exact command that SSH is asked to run", runner_));
    flags.push_back(switch_flag("--plain-commands",
                                "Print the commands as --plain-commands sends them", is_plain_));
    flags.push_back(switch_flag(
        "--active", "Print the script that runs the tests of 'gpusonde diag'", is_active_));
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde commands\n"
           "  gpusonde commands --collector gpus --runner\n";
  }

  int run() override {
    const ChosenCollectors chosen(settings_.tree());
    const Manifests& manifests = chosen.manifests;
    if (runner_) {
      print(runner_command(
                runner_script(templates_of(manifests), chosen.settings.target.search_path)) +
            "\n");
      return 0;
    }
    if (is_plain_ || is_active_) {
      print(is_active_ ? std::string(tester_text()) : plain_lines(manifests));
      return 0;
    }
    std::string text;
    for (const Manifest* manifest : manifests) {
      text += "Collector " + manifest->name + "\n";
      for (const Template& pattern : manifest->templates)
        text += pattern.is_active ? "" : entry_of(pattern);
      text += "\n";
    }
    print(text +
          "The runner itself\n"
          "  reads /proc/sys/kernel/random/boot_id, /proc/uptime and /proc/self/stat\n"
          "  reads /proc/[0-9]*/stat, to see whether a hung program is still there\n"
          "  runs timeout, grep and tail\n\n"
          "{digits} is 0-9. {fields} is A-Z, a-z, 0-9 and _., and {segment} is one part of\n"
          "a path. None can begin with a dash or a dot. Nothing is written.\n");
    return 0;
  }

 private:
  SettingFlags settings_;
  bool runner_ = false;
  bool is_plain_ = false;
  bool is_active_ = false;
};

}  // namespace

std::unique_ptr<Command> make_commands() {
  return std::make_unique<Commands>();
}

}  // namespace gpusonde::cli
