#include "system/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "model/error.hpp"
#include "model/text.hpp"
#include "system/files.hpp"

namespace gpusonde {
namespace {

// Returns the child's end.
Descriptor connect_pair(Descriptor& ours) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw UserError("Cannot start a process: " + error_text(errno) + ".");
  }
  ours.reset(ends[0]);
  fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  return Descriptor(ends[1]);
}

}  // namespace

Child::Child(std::vector<std::string> command) {
  const Descriptor input_output = connect_pair(socket_);
  const Descriptor error_output = connect_pair(errors_);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input_output.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, input_output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, error_output.get(), STDERR_FILENO);

  // The program that embeds gpusonde may block or ignore signals that the child relies on.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int error =
      posix_spawnp(&id_, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw UserError("Cannot start " + in_quotes(command.front()) + ": " + error_text(error) + ".");
  }
}

Child::~Child() {
  // If the embedding program has reaped it, the id may be another process's by now.
  if (waitpid(id_, nullptr, WNOHANG) != 0) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace gpusonde
