#include "remote/runner_frames.hpp"

#include <cstring>

#include "base/text.hpp"
#include "remote/runner_script.hpp"

namespace gpusonde {
namespace {

constexpr size_t kNowhere = std::string::npos;

}  // namespace

size_t RunnerFrames::Stream::find_line(std::string_view start) {
  // std::string::find stops at each byte that is like the first, and markers start with a digit.
  const void* found =
      memmem(bytes.data() + searched, bytes.size() - searched, start.data(), start.size());
  if (found == nullptr) {
    searched = bytes.size() - std::min(bytes.size(), start.size());
    return kNowhere;
  }
  const auto position = static_cast<size_t>(static_cast<const char*>(found) - bytes.data());
  searched = position;
  return bytes.find('\n', position) == kNowhere ? kNowhere : position;
}

std::string_view RunnerFrames::Stream::line_at(size_t position) const {
  return std::string_view(bytes).substr(position, bytes.find('\n', position) - position);
}

void RunnerFrames::Stream::drop_through_line_at(size_t position) {
  bytes.erase(0, bytes.find('\n', position) + 1);
  if (bytes.empty()) bytes.shrink_to_fit();
  searched = 0;
}

void RunnerFrames::add(std::string_view bytes, bool is_stderr) {
  (is_stderr ? err_ : out_).bytes.append(bytes);
}

std::optional<Hello> RunnerFrames::take_hello() {
  const size_t on_out = out_.find_line(kRunnerHello);
  const size_t on_err = err_.find_line(kRunnerHello);
  if (on_out == kNowhere || on_err == kNowhere) return std::nullopt;
  std::vector<std::string> words = split(out_.line_at(on_out).substr(0, 200), " ");
  words.resize(5);
  out_.drop_through_line_at(on_out);
  err_.drop_through_line_at(on_err);
  return Hello{parse_integer(words[1]).value_or(0), printable(words[2], 64),
               parse_number(words[3]).value_or(-1), trimmed(words[4]) == "gzip"};
}

// stdout:  OUTPUT MARKER\n
// stderr:  MARKER pid N\n  ERRORS  MARKER exit N\n      or only  MARKER refused\n
std::optional<Reply> RunnerFrames::take_reply(std::string_view marker) {
  const size_t out_end = out_.find_line(marker);
  if (out_end == kNowhere) return std::nullopt;

  size_t err_end = err_.find_line(marker);
  size_t err_start = err_end;
  if (err_end != kNowhere && err_.line_at(err_end).substr(marker.size()).starts_with(" pid")) {
    err_start = err_.bytes.find('\n', err_end) + 1;
    err_end = err_.bytes.find(marker, err_start);
    if (err_end != kNowhere && err_.bytes.find('\n', err_end) == kNowhere) err_end = kNowhere;
  }
  if (err_end == kNowhere) return std::nullopt;

  constexpr std::string_view kExit = " exit ";
  const std::string_view ending = err_.line_at(err_end).substr(marker.size());
  Reply reply;
  reply.status = Reply::Status::kRefused;
  if (ending.starts_with(kExit)) {
    reply.status = Reply::Status::kDone;
    const int64_t code = parse_integer(trimmed(ending.substr(kExit.size()))).value_or(255);
    reply.exit_code = code >= 0 && code <= 255 ? static_cast<int>(code) : 255;
    reply.out = out_.bytes.substr(0, out_end);
    reply.err = err_.bytes.substr(err_start, err_end - err_start);
  }
  out_.drop_through_line_at(out_end);
  err_.drop_through_line_at(err_end);
  return reply;
}

std::optional<int64_t> RunnerFrames::running_process(std::string_view marker) const {
  const std::string start = std::string(marker) + " pid ";
  const size_t position = err_.bytes.find(start);
  if (position == kNowhere || err_.bytes.find('\n', position) == kNowhere) return std::nullopt;
  return std::max<int64_t>(0,
                           parse_integer(err_.line_at(position).substr(start.size())).value_or(0));
}

std::string RunnerFrames::leftover() const {
  return std::string(trimmed(out_.bytes.substr(0, 300) + " " + err_.bytes.substr(0, 300)));
}

}  // namespace gpusonde
