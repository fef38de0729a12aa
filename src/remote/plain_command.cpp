#include "remote/plain_command.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <clocale>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "remote/request.hpp"

namespace gpusonde {
namespace {

// Every Linux has this file. A reading without it was stopped by a wrapper or a shell, or its
// patterns were not expanded, and it would otherwise pass for "there are no such files".
constexpr std::string_view kWitnessPattern = "/proc/sys/kernel/ostyp[e]";
constexpr std::string_view kWitness = "/proc/sys/kernel/ostype:";
// The shells' code for "found, but may not be run".
constexpr int kNotAllowed = 126;

// The runner's grep has the C locale, and the program that embeds gpusonde may have another.
class InCLocale {
 public:
  InCLocale() {
    static auto* const plain = newlocale(LC_ALL_MASK, "C", nullptr);
    before_ = uselocale(plain);
  }
  InCLocale(const InCLocale&) = delete;
  InCLocale& operator=(const InCLocale&) = delete;
  ~InCLocale() { uselocale(before_); }

 private:
  locale_t before_ = nullptr;
};

}  // namespace

class PlainCommand::Filter {
 public:
  explicit Filter(const std::vector<std::string>& expressions) {
    const InCLocale locale;
    is_valid_ = regcomp(&regex_, joined(expressions, "\\|").c_str(), REG_NOSUB) == 0;
  }
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  ~Filter() {
    if (is_valid_) regfree(&regex_);
  }

  bool passes(std::string_view line) const {
    // The time of a search can grow with the square of the line's length.
    constexpr size_t kSearchedBytes = 1024;
    const InCLocale locale;
    const std::string start(line.substr(0, std::min(line.find('\n'), kSearchedBytes)));
    regmatch_t whole{0, static_cast<regoff_t>(start.size())};
    return is_valid_ && regexec(&regex_, start.c_str(), 1, &whole, REG_STARTEND) == 0;
  }

 private:
  regex_t regex_{};
  bool is_valid_ = false;
};

std::string plain_line(const Template& pattern, const std::vector<std::string>& arguments) {
  const std::string words = fill_template(pattern, arguments);
  return pattern.reads_files ? fmt::format("grep -aH ^ {} {}", words, kWitnessPattern) : words;
}

PlainCommand::PlainCommand(const Request& request)
    : line_(plain_line(*request.pattern, split(request.arguments, " "))),
      reads_files_(request.pattern->reads_files),
      last_lines_(request.pattern->last_lines) {
  if (!request.pattern->filter.empty())
    filter_ = std::make_shared<const Filter>(request.pattern->filter);
}

bool PlainCommand::add_output(std::string_view bytes, bool is_stderr) {
  seen_bytes_ += bytes.size();
  while (!is_too_long_ && !bytes.empty()) {
    const size_t length = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
    is_too_long_ = seen_bytes_ > limits::kUnfilteredBytes ||
                   kept_bytes_ + open_line_.size() + errors_.size() + length > limits::kReplyBytes;
    if (is_too_long_) break;
    (is_stderr ? errors_ : open_line_).append(bytes.substr(0, length));
    if (open_line_.ends_with('\n')) end_line();
    bytes.remove_prefix(length);
  }
  return !is_too_long_;
}

void PlainCommand::end_line() {
  std::string line = std::exchange(open_line_, {});
  if (reads_files_ && line.find(kWitness) != std::string::npos) {
    has_witness_ = true;
    return;
  }
  if (filter_ && !filter_->passes(line)) return;
  kept_bytes_ += line.size();
  // Only a tail needs its lines apart.
  if (last_lines_ == 0 && !lines_.empty()) return static_cast<void>(lines_.back() += line);
  lines_.push_back(std::move(line));
  if (last_lines_ == 0 || lines_.size() <= last_lines_) return;
  kept_bytes_ -= lines_.front().size();
  lines_.pop_front();
}

Reply PlainCommand::reply(int exit_code) {
  if (is_too_long_) {
    return {Reply::Status::kTooLong, 0, "",
            fmt::format("{} printed more than the limit of {} MiB. Run it on the host to see why.",
                        in_quotes(line_),
                        (seen_bytes_ > limits::kUnfilteredBytes ? limits::kUnfilteredBytes
                                                                : limits::kReplyBytes) /
                            limits::kMebibyte)};
  }
  if (exit_code < 0 || exit_code > 255) exit_code = 255;
  // grep ends the last line.
  if (!open_line_.empty() && filter_) open_line_ += '\n';
  if (!open_line_.empty()) end_line();
  std::string out = fmt::format("{}", fmt::join(lines_, ""));
  const std::string& words = errors_.empty() ? out : errors_;
  if (exit_code == kNotAllowed) return refusal(words);
  if (reads_files_ && !has_witness_ && exit_code <= 128)
    return {Reply::Status::kDone, kUnread, "", refusal(words).err};
  return {Reply::Status::kDone, exit_code, std::move(out), std::move(errors_)};
}

Reply PlainCommand::refusal(std::string_view words) const {
  words = trimmed(words);
  return {
      Reply::Status::kRefused, 0, "",
      fmt::format("The account did not run '{}'{}. Allow it that command, or name fewer "
                  "collectors.",
                  shortened(line_, 200), words.empty() ? "" : ", and said " + in_quotes(words))};
}

}  // namespace gpusonde
