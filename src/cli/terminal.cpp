#include "cli/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/account.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace gpusonde::cli {
namespace {

constexpr char kInterrupt = '\x03';

winsize size_of_stdout() {
  winsize size{};
  const bool is_known =
      ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0;
  return is_known ? size : winsize{24, 80, 0, 0};
}

}  // namespace

std::optional<std::string> ask_on_terminal(const std::string& question, bool echoes) {
  const Descriptor terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
  termios before{};
  if (tcgetattr(terminal.get(), &before) != 0) return std::nullopt;
  // Ctrl-C ends the line, and is only passed on as a signal once the echo is back.
  termios asking = before;
  asking.c_lflag &= ~static_cast<tcflag_t>(echoes ? ISIG : ISIG | ECHO);
  asking.c_cc[VEOL] = kInterrupt;
  tcsetattr(terminal.get(), TCSAFLUSH, &asking);
  write_all(terminal.get(), "\r\x1b[K" + question);
  std::array<char, 1024> line{};
  ssize_t length = 0;
  with_clock_stopped([&] { length = ::read(terminal.get(), line.data(), line.size()); });
  tcsetattr(terminal.get(), TCSANOW, &before);
  const char last = length > 0 ? line.at(static_cast<size_t>(length - 1)) : '\0';
  if (!echoes || last != '\n') write_all(terminal.get(), "\n");
  if (last == kInterrupt) kill(getpid(), SIGINT);
  if (last != '\n') return std::nullopt;
  return std::string(line.data(), static_cast<size_t>(length - 1));
}

views::Style style_for_stdout(const std::string& colour) {
  if (colour != "auto" && colour != "always" && colour != "never") {
    throw UserError("--color is auto, always or never, and not " + in_quotes(colour) + ".");
  }
  const bool suits = isatty(STDOUT_FILENO) != 0 && environment_variable("NO_COLOR").empty() &&
                     environment_variable("TERM") != "dumb";
  return {colour == "always" || (colour == "auto" && suits), size_of_stdout().ws_col};
}

void allow_prompts(Engine& engine) {
  if (isatty(STDERR_FILENO) != 0 && tcgetpgrp(STDERR_FILENO) == getpgrp())
    engine.set_prompt(ask_on_terminal);
}

// A descriptor of our own, since the event loop makes it non-blocking, which the shell must not
// inherit.
FullScreen::FullScreen() : keyboard_(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (isatty(STDOUT_FILENO) == 0 || tcgetattr(keyboard_.get(), &before_) != 0) {
    throw UserError("top needs a terminal. For a pipe or a file, use 'gpusonde status'.");
  }
  enter();
}

FullScreen::~FullScreen() {
  leave();
}

void FullScreen::enter() const {
  termios raw = before_;
  raw.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  raw.c_cc[VMIN] = 1;
  tcsetattr(keyboard_.get(), TCSANOW, &raw);
  write_all(STDOUT_FILENO,
            "\x1b[?1049h\x1b[?25l\x1b[?7l");  // Other screen, no cursor, no wrapping.
}

void FullScreen::leave() const {
  write_all(STDOUT_FILENO, "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l");
  tcsetattr(keyboard_.get(), TCSANOW, &before_);
}

void FullScreen::step_aside(const Task& task) const {
  leave();
  with_clock_stopped(task);
  enter();
}

std::optional<std::string> FullScreen::read_keys() const {
  std::array<char, 256> keys{};
  const ssize_t length = ::read(keyboard_.get(), keys.data(), keys.size());
  if (length > 0) return std::string(keys.data(), static_cast<size_t>(length));
  return length < 0 && (errno == EAGAIN || errno == EINTR) ? std::optional("") : std::nullopt;
}

size_t FullScreen::height() {
  return size_of_stdout().ws_row;
}

void FullScreen::draw(const std::vector<std::string>& lines) {
  write_all(STDOUT_FILENO, "\x1b[H\x1b[K" + joined(lines, "\x1b[0m\n\x1b[K"));
}

}  // namespace gpusonde::cli
