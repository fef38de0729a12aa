#include "support/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "base/files.hpp"

namespace gpusonde::test {
namespace {

Descriptor memory_file(const std::string& content = "") {
  Descriptor file(memfd_create("test", MFD_CLOEXEC));
  if (pwrite(file.get(), content.data(), content.size(), 0) < 0) throw std::bad_alloc();
  if (content.empty()) fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

std::string content_of(const Descriptor& file) {
  return read_file("/proc/self/fd/" + std::to_string(file.get()), "the output", 1U << 30U);
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

int code_of(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Process::Process(Words command, const Environment& environment, const std::string& input,
                 const std::string& terminal)
    : out_(memory_file()), err_(memory_file()) {
  const Descriptor in = memory_file(input);
  Words variables;
  for (const auto& [name, value] : environment) variables.push_back(name + "=" + value);
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variable_pointers = pointers_to(variables);
  id_ = fork();
  if (id_ < 0) throw std::runtime_error("fork failed");
  if (id_ > 0) return;
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int screen = terminal.empty() ? -1 : open(terminal.c_str(), O_RDWR | O_CLOEXEC);
  dup2(screen < 0 ? in.get() : screen, STDIN_FILENO);
  dup2(screen < 0 ? out_.get() : screen, STDOUT_FILENO);
  dup2(screen < 0 ? err_.get() : screen, STDERR_FILENO);
  execvpe(arguments[0], arguments.data(), variable_pointers.data());
  _exit(127);
}

Process::~Process() {
  if (code_ >= 0) return;
  kill(-id_, SIGKILL);
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

Ended Process::wait() {
  int status = 0;
  if (code_ < 0 && waitpid(id_, &status, 0) == id_) code_ = code_of(status);
  return {code_, content_of(out_), content_of(err_)};
}

bool Process::has_ended() {
  int status = 0;
  if (code_ < 0 && waitpid(id_, &status, WNOHANG) == id_) code_ = code_of(status);
  return code_ >= 0;
}

void Process::signal(int number) const {
  if (code_ < 0) kill(id_, number);
}

std::string Process::output_so_far() const {
  return content_of(out_) + content_of(err_);
}

bool eventually(const std::function<bool()>& holds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (int attempt = 0; std::chrono::steady_clock::now() < end; ++attempt) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(5 + attempt, 100)));
  }
  return false;
}

}  // namespace gpusonde::test
