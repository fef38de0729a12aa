#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "system/descriptor.hpp"

namespace gpusonde {

// A child process whose standard streams are sockets, so that writing to one that has ended needs
// no SIGPIPE handling. It is killed and reaped with this object.
class Child {
 public:
  // Throws UserError if it cannot be started.
  explicit Child(std::vector<std::string> command);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Both do not block. The first is the child's stdin and stdout.
  Descriptor& socket() { return socket_; }
  Descriptor& errors() { return errors_; }

 private:
  pid_t id_ = 0;
  Descriptor socket_;
  Descriptor errors_;
};

}  // namespace gpusonde
