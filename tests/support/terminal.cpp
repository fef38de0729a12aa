#include "support/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>

#include "base/text.hpp"

namespace gpusonde::test {
namespace {

std::string without_escape_codes(std::string text) {
  for (size_t at = text.find('\x1b'); at != std::string::npos; at = text.find('\x1b', at)) {
    text.erase(at, std::min(text.find_first_of("HKmhl", at), text.size() - 1) + 1 - at);
  }
  return text;
}

}  // namespace

Terminal::Terminal(const Words& command, const Environment& environment)
    : master_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
  if (grantpt(master_.get()) != 0 || unlockpt(master_.get()) != 0)
    throw std::runtime_error("There is no pseudo-terminal.");
  const std::string name = ptsname(master_.get());
  slave_.reset(open(name.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  resize(24, 80);
  tcgetattr(master_.get(), &before_);
  process_.emplace(command, environment, "", name);
}

void Terminal::type(const std::string& keys) {
  if (write(master_.get(), keys.data(), keys.size()) < 0) throw std::runtime_error("Cannot type.");
}

void Terminal::resize(unsigned short rows, unsigned short columns) {
  const winsize size{rows, columns, 0, 0};
  ioctl(master_.get(), TIOCSWINSZ, &size);
}

void Terminal::take_output() {
  std::array<char, 4096> chunk{};
  for (ssize_t length = 0; (length = read(master_.get(), chunk.data(), chunk.size())) > 0;) {
    printed_.append(chunk.data(), static_cast<size_t>(length));
  }
}

bool Terminal::shows(const std::string& words) {
  return eventually([&] {
    take_output();
    const size_t at = printed_.find(words, seen_);
    if (at != std::string::npos) seen_ = at + words.size();
    return at != std::string::npos;
  });
}

bool Terminal::has_frame(const std::function<bool(const Words&)>& condition) {
  return eventually([&] {
    take_output();
    const size_t start = printed_.rfind("\x1b[H");
    if (start == std::string::npos) return false;
    const std::string frame = without_escape_codes(printed_.substr(start));
    const std::vector<std::string_view> lines = lines_of(frame);
    return lines.size() > 3 && lines.back().find(" of ") != std::string::npos &&
           condition({lines.begin(), lines.end()});
  });
}

int Terminal::wait() {
  const bool has_ended = eventually([&] {
    take_output();
    return process_->has_ended();
  });
  take_output();
  return has_ended ? process_->wait().code : -1;
}

bool Terminal::is_as_it_was() const {
  termios now{};
  tcgetattr(master_.get(), &now);
  return now.c_lflag == before_.c_lflag && now.c_cc[VEOL] == before_.c_cc[VEOL];
}

}  // namespace gpusonde::test
