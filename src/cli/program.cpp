#include "cli/program.hpp"

#include <fmt/format.h>

#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "cli/server_flags.hpp"
#include "remote/ssh/public_key.hpp"

namespace gpusonde::cli {
namespace {

struct Entry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Command> (*make)();  // Null if only the second program has it.
  bool can_ask_server = false;
};

constexpr std::array kCommands{
    Entry{"check", "Check one host's GPUs, as a Nagios or Icinga plugin", make_check},
    Entry{"collect", "Check many hosts, for Checkmk, Telegraf or a textfile", make_collect},
    Entry{"status", "Show which GPUs of many hosts are free, busy or sick", make_status, true},
    Entry{"top", "Show the same, live", make_top, true},
    Entry{"free", "Find free GPUs, ready for CUDA_VISIBLE_DEVICES", make_free, true},
    Entry{"who", "Show what each user holds", make_who, true},
    Entry{"reserve", "Reserve GPUs, now or for later", nullptr},
    Entry{"run", "Reserve GPUs, run a command on them, and give them back", nullptr},
    Entry{"reservations", "List reservations, or print the line to use one", nullptr},
    Entry{"extend", "Make a reservation longer", nullptr},
    Entry{"drop", "End a reservation", nullptr},
    Entry{"login", "Save a server's URL and your token for later commands", nullptr},
    Entry{"logout", "Forget that server and token", nullptr},
    Entry{"user", "Add, list and remove a server's users and their tokens", nullptr},
    Entry{"inventory", "List the cards, slots, links and switches of many hosts", make_inventory,
          true},
    Entry{"diag", "Test idle hosts by putting their cards under load", make_diag, true},
    Entry{"serve", "Watch a fleet all day: metrics, history, alerts and a console", nullptr},
    Entry{"node", "List, quarantine, retest or release a server's nodes", nullptr},
    Entry{"silence", "Stop a server's notifications about some hosts for a time", nullptr},
    Entry{"history", "Print a server's samples, events and jobs", nullptr},
    Entry{"usage", "Print GPU-hours and energy by user, job, host, model or day", nullptr},
    Entry{"report", "Print the evidence on a card, or the repeat offenders", nullptr},
    Entry{"config", "Check a configuration file", nullptr},
    Entry{"notify-test", "Send a test alert to each receiver", nullptr},
    Entry{"doctor", "Find out why one host cannot be checked, and how to fix it", make_doctor},
    Entry{"forget", "Accept that a card was removed, and drop held alerts", make_forget, true},
    Entry{"describe", "List the collectors, outputs, watches and settings", make_describe},
    Entry{"commands", "List all that can be run or read on a target", make_commands},
    Entry{"authorized-key", "Print the line that locks a key to those commands",
          make_authorized_key},
    Entry{"demo", "Try gpusonde on simulated hosts, over SSH on loopback", make_demo},
    Entry{"simulate", "Serve up to 10,000 simulated hosts, with faults", make_simulate},
};

std::string overview() {
  std::string text =
      "gpusonde tells whether GPUs are healthy, busy or free, over SSH and with\n"
      "nothing installed on their machines.\n\nUsage: gpusonde COMMAND [OPTIONS]\n\n";
  for (const Entry& entry : kCommands)
    text += fmt::format("  {:<16}{}\n", entry.name, entry.summary);
  return text +
         "\nExamples:\n"
         "  gpusonde demo\n"
         "  gpusonde status 'ws[01-12]'\n"
         "  gpusonde check -H gpu1 -l monitor -i key --fingerprint SHA256:...\n"
         "  gpusonde check --help\n";
}

bool asks_for_version(const std::vector<std::string>& arguments) {
  return !arguments.empty() && (arguments.front() == "-V" || arguments.front() == "--version");
}

int print_version(int exit_code) {
  print(fmt::format("gpusonde {} (libssh {})\n", GPUSONDE_VERSION, ssh::library_version()));
  return exit_code;
}

// Help and the version exit with `help_code`: a Monitoring Plugin must not call them OK.
int run_command(const Entry& entry, const std::string& shown_name,
                const std::vector<std::string>& arguments, int help_code) {
  if (asks_for_version(arguments)) return print_version(help_code);
  const std::unique_ptr<Command> command = entry.make();
  try {
    const auto help = parse_arguments(*command, shown_name, std::string(entry.summary), arguments);
    if (help) {
      print(*help);
      return help_code;
    }
    command->print_hints(arguments);
    return command->run();
  } catch (const std::bad_alloc&) {
    command->report_error(
        "Out of memory. Check that each file is the one you mean, or name fewer hosts.", arguments);
    return kExitUnknown;
  } catch (const std::exception& error) {
    command->report_error(error.what(), arguments);
    return kExitUnknown;
  }
}

bool needs_second_program(const Entry& entry, const std::vector<std::string>& arguments) {
  const auto is_its_flag = [&](const std::string& word) {
    return entry.name == "demo" ? word == "--serve"
                                : word == "--server" || word.starts_with("--server=");
  };
  return entry.make == nullptr || (entry.can_ask_server && has_usual_server()) ||
         (entry.name != "check" && std::any_of(arguments.begin(), arguments.end(), is_its_flag));
}

[[noreturn]] void hand_over(const std::string& command, std::vector<std::string> arguments) {
  std::error_code ignored;
  const std::string path =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("gpusonde-serve");
  arguments.insert(arguments.begin(), {path, command});
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& word : arguments) words.push_back(word.data());
  words.push_back(nullptr);
  ::execv(path.c_str(), words.data());
  throw UserError("Cannot start " + in_quotes(path) + ": " + error_text(errno) +
                  ". Install gpusonde again.");
}

int run(std::string_view program, std::vector<std::string> arguments, const Makers& served) {
  if (program.ends_with("check_gpusonde")) {
    return run_command(kCommands.front(), "check_gpusonde", arguments, kExitUnknown);
  }
  if (asks_for_version(arguments)) return print_version(0);
  if (arguments.size() == 2 && arguments.front() == "help")
    arguments = {arguments.back(), "--help"};
  const std::string name = arguments.empty() ? "" : arguments.front();
  if (name.empty() || name == "-h" || name == "--help" || name == "help") {
    print(overview());
    return name.empty() ? kExitUnknown : 0;
  }
  arguments.erase(arguments.begin());
  std::vector<std::string> names;
  for (Entry entry : kCommands) {
    names.emplace_back(entry.name);
    if (entry.name != name) continue;
    if (needs_second_program(entry, arguments)) {
      if (served.empty()) hand_over(name, arguments);
      if (served.contains(name)) entry.make = served.at(name);
    }
    return run_command(entry, "gpusonde " + name, arguments, 0);
  }
  throw UserError("There is no command " + in_quotes(name) + "." + suggestion(name, names) +
                  " See 'gpusonde --help'.");
}

}  // namespace

int run_program(int argc, char** argv, const Makers& served) noexcept {
  try {
    return argc < 1 ? kExitUnknown : run(argv[0], {argv + 1, argv + argc}, served);
  } catch (const std::exception& error) {
    print_to_stderr(std::string("gpusonde: ") + error.what() + "\n");
    return kExitUnknown;
  }
}

}  // namespace gpusonde::cli
