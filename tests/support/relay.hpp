#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "base/descriptor.hpp"

namespace gpusonde::test {

// Passes connections on to a loopback port, one at a time, and breaks them on request.
class Relay {
 public:
  // kForgetting leaves the present connection open and unserved, as a firewall does, and passes on.
  enum class Mode { kPassing, kFrozen, kCutting, kForgetting };

  explicit Relay(const std::string& to_port, Mode mode = Mode::kPassing);
  ~Relay();

  const std::string& port() const { return port_; }
  void set(Mode mode) { mode_ = mode; }

 private:
  void serve(uint16_t to_port);

  Descriptor listener_;
  std::string port_;
  std::atomic<Mode> mode_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace gpusonde::test
