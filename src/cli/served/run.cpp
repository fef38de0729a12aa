// gpusonde run: reserves, runs a command through the user's own ssh, and drops the reservation.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/files.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/reserving.hpp"

namespace gpusonde::cli {
namespace {

constexpr const char* kLease = "20s";
constexpr time_t kRenewalSeconds = 4;
constexpr int kExitNoSsh = 127;

// Without a terminal, sshd leaves a command running when its client has gone, and the cards would
// be in use with no reservation. So a watcher hangs up on it, as a terminal would. The shell
// outlasts Ctrl-C, since ssh exits with 255 for a command that a signal has ended.
constexpr const char* kRemoteScript =
    "if [ -d \"$1\" ]; then cd \"$1\"; fi; shift; "
    "if [ -d /proc/$PPID ]; then (while [ -d /proc/$PPID ] && [ -d /proc/$$ ]; do sleep 1; done; "
    "[ -d /proc/$$ ] && kill -s HUP -- -$$) </dev/null >/dev/null 2>&1 & fi; "
    "trap : INT QUIT; env \"$@\"; exit $?";

std::string shell_word(const std::string& word) {
  return "'" + replaced(word, "'", "'\\''") + "'";
}

std::vector<std::string> ssh_command(const CardAccess& access,
                                     const std::vector<std::string>& command) {
  std::error_code no_folder;
  std::string remote = "exec sh -c " + shell_word(kRemoteScript) + " sh " +
                       shell_word(std::filesystem::current_path(no_folder)) + " " + access.variable;
  for (const std::string& word : command) remote += " " + shell_word(word);
  const bool has_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
  return {"ssh", "-oLogLevel=ERROR", has_terminal ? "-t" : "-T", access.destination, remote};
}

// It ends with this process, however that ends.
pid_t start_bound_child(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  const pid_t child = fork();
  if (child < 0) throw UserError("Cannot start ssh: " + error_text(errno) + ".");
  if (child > 0) return child;
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  execvp(words[0], words.data());
  write_all(STDERR_FILENO, "gpusonde: Cannot start ssh. Install OpenSSH's client.\n");
  _exit(kExitNoSsh);
}

class Run final : public ReservingCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags = request_flags();
    flags.insert(flags.begin(),
                 list_flag("command", "-- COMMAND...", "What to run there", command_));
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde run --count 2 -- python train.py\n"
           "  gpusonde run --model 4090 --wait -- bash -lc 'conda run -n ml python eval.py'\n\n"
           "It uses your own ssh, and starts in this folder if the host has it. Without\n"
           "--for, the reservation grows for as long as the command runs and the cards are\n"
           "not booked. Exits as the command does, 255 if ssh fails, 1 if the request\n"
           "cannot be met, and 3 for any other error.\n";
  }

 private:
  int ask_and_print() override {
    if (command_.empty())
      throw UserError("Name the command, as in: gpusonde run -- python train.py");
    request["lease"] = kLease;
    if (!request.contains("comment")) request["comment"] = printable(command_.front(), 100);
    int exit_code = 0;
    std::optional<Json> reservation = reserve(exit_code);
    if (!reservation) return exit_code;
    const Json granted = *reservation;
    int signal = pause_for({});
    while (signal == 0 && reservation && reservation->at("state") == "booked") {
      signal = pause_for(Seconds(1));
      reservation = refreshed(*reservation);
    }
    if (!reservation) print_note("The reservation ended before its start.");
    if (signal != 0) exit_code = 128 + signal;
    if (signal == 0 && reservation) exit_code = run_command(std::move(reservation));
    drop(granted);
    return exit_code;
  }

  int run_command(std::optional<Json> reservation) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals, number);
    // Under nohup, a hang-up must not reach the command.
    if (std::signal(SIGHUP, SIG_IGN) == SIG_IGN) {
      sigdelset(&signals, SIGHUP);
    } else {
      static_cast<void>(std::signal(SIGHUP, SIG_DFL));
    }
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const pid_t ssh = start_bound_child(ssh_command(CardAccess::of(reservation.value()), command_));
    int status = 0;
    int ended_by = 0;
    while (waitpid(ssh, &status, WNOHANG) == 0) {
      const timespec limit{kRenewalSeconds, 0};
      const int number = sigtimedwait(&signals, nullptr, &limit);
      if (number > 0 && number != SIGCHLD) {
        ended_by = number;
        kill(ssh, SIGTERM);
      }
      if (number < 0 && reservation) reservation = renewed(*reservation);
    }
    if (ended_by != 0) return 128 + ended_by;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  // Nothing that the server does may end the command. The terminal may be raw, hence the "\r".
  std::optional<Json> renewed(const Json& before) {
    const auto say = [](const std::string& words) {
      print_to_stderr("gpusonde: " + words + "\r\n");
    };
    try {
      std::optional<Json> now = refreshed(before);
      if (!now) {
        say("The reservation has ended. The command goes on, and others may be given its cards.");
      } else if (now->contains("problem") && !before.contains("problem")) {
        say(shown_field(*now, "problem") + ".");
      }
      return now;
    } catch (const std::exception&) {
      return before;
    }
  }

  std::vector<std::string> command_;
};

}  // namespace

std::unique_ptr<Command> make_run() {
  return std::make_unique<Run>();
}

}  // namespace gpusonde::cli
