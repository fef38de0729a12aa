// Which replies a target is asked to compress. libssh keeps three buffers as large as the largest
// packet of a connection, which at 10,000 hosts would be most of a server's memory.
#pragma once

#include <algorithm>
#include <vector>

#include "model/manifest.hpp"

namespace gpusonde {

class Packing {
 public:
  void turn_on() { is_on_ = true; }
  // For a target whose gzip has failed.
  void turn_off() { is_on_ = false; }

  // A pipe waits for a process that cannot be killed, so none is added to a request without one.
  bool is_wanted_for(const Template& pattern) const {
    const bool has_pipe = !pattern.filter.empty() || pattern.last_lines > 0;
    return is_on_ && has_pipe && std::find(small_.begin(), small_.end(), &pattern) == small_.end();
  }

  void note_reply(const Template& pattern, size_t bytes) {
    if (!is_on_) return;
    std::erase(small_, &pattern);
    if (bytes < kSmallBytes) small_.push_back(&pattern);
  }

 private:
  static constexpr size_t kSmallBytes = 4000;

  bool is_on_ = false;
  std::vector<const Template*> small_;  // Whose last reply was not worth a process.
};

}  // namespace gpusonde
