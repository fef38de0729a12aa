// A request as one command without pipes or quotes. What the runner's grep and tail would do on the
// target is done here, as the output comes.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "remote/transport.hpp"

namespace gpusonde {

// With `arguments` in the places of the template's placeholders.
std::string plain_line(const Template& pattern, const std::vector<std::string>& arguments);

// It keeps nothing of the request's, so it may be handed to another thread.
class PlainCommand {
 public:
  // In place of grep's exit code, which is at most 2, for a reading that grep has not made.
  static constexpr int kUnread = 125;

  explicit PlainCommand(const Request& request);

  const std::string& line() const { return line_; }

  // Returns false once the output has passed the limits.
  bool add_output(std::string_view bytes, bool is_stderr);
  bool is_too_long() const { return is_too_long_; }
  Reply reply(int exit_code);
  Reply refusal(std::string_view words) const;

 private:
  class Filter;

  void end_line();

  std::string line_;
  bool reads_files_;
  unsigned last_lines_;
  std::shared_ptr<const Filter> filter_;  // Null if all lines are kept.

  std::string open_line_;
  std::deque<std::string> lines_;
  std::string errors_;
  size_t kept_bytes_ = 0;
  size_t seen_bytes_ = 0;
  bool has_witness_ = false;
  bool is_too_long_ = false;
};

}  // namespace gpusonde
