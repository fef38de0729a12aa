// Reads what a runner prints: its hello, then one frame on each stream for every request.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "remote/transport.hpp"

namespace gpusonde {

struct Hello {
  int64_t version = 0;
  std::string boot_id;
  double uptime_seconds = -1;
  bool has_gzip = false;
};

class RunnerFrames {
 public:
  void add(std::string_view bytes, bool is_stderr);

  // Drops whatever the login shell printed before it.
  std::optional<Hello> take_hello();

  // The next reply, if all of it has come.
  std::optional<Reply> take_reply(std::string_view marker);

  // The process that the next reply is awaited from, once it has started.
  std::optional<int64_t> running_process(std::string_view marker) const;

  // What has come and has not been taken.
  size_t size() const { return out_.bytes.size() + err_.bytes.size(); }
  std::string leftover() const;

 private:
  struct Stream {
    std::string bytes;
    size_t searched = 0;  // Nothing that is looked for starts before this.

    // The start of the first complete line that begins with `start`, even in mid-line.
    size_t find_line(std::string_view start);
    std::string_view line_at(size_t position) const;
    void drop_through_line_at(size_t position);
  };

  Stream out_;
  Stream err_;
};

}  // namespace gpusonde
