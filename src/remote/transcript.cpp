#include "remote/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {
namespace {

constexpr std::string_view kSignature = "gpusonde-transcript";
constexpr int kVersion = 1;

struct Ending {
  Reply::Status status;
  std::string_view word;
};
constexpr std::array kEndings{
    Ending{Reply::Status::kHung, "hung"}, Ending{Reply::Status::kRefused, "refused"},
    Ending{Reply::Status::kTooLong, "too-long"}, Ending{Reply::Status::kNotRun, "not-run"}};

// One "NAME| text" line for each line of the bytes. A last line without a newline ends in \c.
std::string stream_lines(std::string_view name, std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const size_t end = std::min(bytes.find('\n'), bytes.size());
    text.append(name).append(end == 0 ? "|" : "| ");
    for (size_t i = 0; i < end; ++i) {
      const char c = bytes[i];
      // Editors strip a space at the end of a line.
      const bool is_plain = c == ' ' ? i + 1 < end : (c > ' ' && c <= '~' && c != '\\');
      text +=
          is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    text += end == bytes.size() ? "\\c\n" : "\n";
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
  }
  return text;
}

std::string failure_line(const Problem& failure) {
  return fmt::format("failure {} {} {}\n", name_of(failure.outcome), failure.reason_name(),
                     printable(failure.message(), limits::kMessageBytes));
}

class Parser {
 public:
  explicit Parser(const std::string& name) : name_(name) {}

  Transcript parse(std::string_view text) {
    bool is_signed = false;
    for (const std::string_view raw : lines_of(text)) {
      ++line_number_;
      rest_ = trimmed(raw);
      if (rest_.empty() || rest_.starts_with('#')) continue;
      if (std::exchange(is_signed, true)) {
        parse_line();
      } else {
        check_signature();
      }
    }
    if (!is_signed) check_signature();
    if (transcript_.runs.empty()) fail("there is no 'run' line");
    if (transcript_.collectors.empty()) fail("there is no 'collectors' line");
    require_ended_request();
    return std::move(transcript_);
  }

 private:
  [[noreturn]] void fail(const std::string& why) const {
    throw UserError(fmt::format("Cannot use the transcript {}: at line {}, {}.", in_quotes(name_),
                                line_number_, why));
  }

  std::string_view word() {
    const size_t end = std::min(rest_.find_first_of(" \t"), rest_.size());
    const std::string_view taken = rest_.substr(0, end);
    rest_ = trimmed(rest_.substr(end));
    return taken;
  }

  double number(double least, double most) {
    const std::string_view text = word();
    const auto value = parse_number(text);
    if (!value || *value < least || *value > most) fail(in_quotes(text) + " is not a valid number");
    return *value;
  }

  void check_signature() {
    if (lower_case(word()) != kSignature) {
      fail(fmt::format("it does not begin with '{} {}'. Make one with --record", kSignature,
                       kVersion));
    }
    if (number(1, 1e6) != kVersion) fail("its version is newer than this gpusonde. Upgrade it");
  }

  void parse_line() {
    if (rest_.size() >= 4 && rest_[3] == '|') return parse_stream_line();
    const std::string keyword = lower_case(word());
    if (keyword == "host") {
      transcript_.host = printable(rest_, 255);
    } else if (keyword == "collectors") {
      transcript_.collectors = split(rest_, ", ");
    } else if (keyword == "memo") {
      memo_ = &transcript_.memos[std::string(word())];
      memo_->version = static_cast<unsigned>(number(0, 1e6));
    } else if (keyword == "run") {
      start_run();
    } else if (keyword == "boot-id") {
      run().greeting.boot_id = printable(rest_, 64);
    } else if (keyword == "uptime") {
      run().greeting.uptime_seconds = number(-1, 1e12);
    } else if (keyword == "request") {
      require_ended_request();
      run().requests.push_back({joined(split(rest_, " \t"), " "), "", {}});
      request_is_open_ = true;
    } else if (keyword == "failure") {
      parse_failure();
    } else {
      parse_ending(keyword);
    }
  }

  void start_run() {
    require_ended_request();
    const auto time = parse_time(rest_);
    if (!time) fail("a run needs a time such as 2026-12-25T03:00:00Z");
    transcript_.runs.emplace_back().greeting.time = *time;
    memo_ = nullptr;
  }

  void parse_failure() {
    const auto outcome = outcome_named(word());
    if (!outcome || *outcome == Outcome::kOk)
      fail("a failure needs an outcome such as 'unreachable'");
    const std::string reason = printable(word(), 40);
    Problem failure = Problem::from_text(*outcome, reason, printable(rest_, limits::kMessageBytes));
    (run().requests.empty() ? run().greeting.failure : run().failure) = std::move(failure);
  }

  void parse_ending(const std::string& keyword) {
    if (keyword == "exit") {
      reply().status = Reply::Status::kDone;
      reply().exit_code = static_cast<int>(number(0, 255));
    } else {
      const auto* ending = std::find_if(kEndings.begin(), kEndings.end(),
                                        [&](const Ending& one) { return one.word == keyword; });
      if (ending == kEndings.end()) {
        fail(in_quotes(keyword) + " is not a keyword. Lines of output begin with 'out| '");
      }
      reply() = {ending->status, 0, "", std::string(rest_)};
    }
    request_is_open_ = false;
  }

  void parse_stream_line() {
    const std::string name = lower_case(rest_.substr(0, 3));
    std::string_view text = rest_.substr(rest_.substr(4).starts_with(' ') ? 5 : 4);
    if (name != "out" && name != "err" && (name != "mem" || memo_ == nullptr)) {
      fail(in_quotes(name + "|") + " does not belong here");
    }
    std::string& bytes = name == "mem" ? memo_->text : stream(name);
    while (!text.empty() && text != "\\c") {
      unsigned char byte = 0;
      if (text.front() != '\\') {
        bytes += text.front();
        text.remove_prefix(1);
      } else if (text.size() >= 4 && text[1] == 'x' &&
                 std::from_chars(text.data() + 2, text.data() + 4, byte, 16).ptr ==
                     text.data() + 4) {
        bytes += static_cast<char>(byte);
        text.remove_prefix(4);
      } else {
        fail(R"(a backslash must begin \xNN or end the line as \c. Write \x5c for a backslash)");
      }
    }
    if (text.empty()) bytes += '\n';
    if (bytes.size() > limits::kReplyBytes) fail("a reply passes the limit of 8 MiB");
  }

  std::string& stream(const std::string& name) { return name == "out" ? reply().out : reply().err; }

  RecordedRun& run() {
    if (transcript_.runs.empty()) fail("a 'run' line must come first");
    return transcript_.runs.back();
  }

  Reply& reply() {
    if (!request_is_open_) fail("a 'request' line must come first");
    return run().requests.back().reply;
  }

  void require_ended_request() const {
    if (request_is_open_) fail("the request before has no 'exit' line");
  }

  const std::string& name_;
  Transcript transcript_;
  size_t line_number_ = 0;
  std::string_view rest_;
  Memo* memo_ = nullptr;
  bool request_is_open_ = false;
};

}  // namespace

Transcript parse_transcript(std::string_view text, const std::string& name) {
  return Parser(name).parse(text);
}

std::string transcript_head(const Transcript& transcript) {
  std::string text = fmt::format("{} {}\nhost {}\ncollectors {}\n", kSignature, kVersion,
                                 transcript.host, joined(transcript.collectors, ","));
  for (const auto& [collector, memo] : transcript.memos) {
    if (memo.text.empty()) continue;
    text += fmt::format("memo {} {}\n{}", collector, memo.version, stream_lines("mem", memo.text));
  }
  return text;
}

std::string transcript_run(const RecordedRun& run) {
  std::string text = "\nrun " + format_time(run.greeting.time) + "\n";
  if (run.greeting.failure) return text + failure_line(*run.greeting.failure);
  text +=
      fmt::format("boot-id {}\nuptime {:.0f}\n", run.greeting.boot_id, run.greeting.uptime_seconds);
  for (const auto& [line, comment, reply] : run.requests) {
    text += fmt::format("\nrequest {}\n# {}\n", line, comment);
    if (reply.status == Reply::Status::kDone) {
      text += stream_lines("out", reply.out) + stream_lines("err", reply.err) +
              fmt::format("exit {}\n", reply.exit_code);
    }
    for (const Ending& ending : kEndings) {
      if (ending.status != reply.status) continue;
      text += fmt::format("{} {}\n", ending.word, printable(reply.err, limits::kMessageBytes));
    }
  }
  return run.failure ? text + failure_line(*run.failure) : text;
}

}  // namespace gpusonde
