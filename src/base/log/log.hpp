// The server's log. Any thread may write to it.
#pragma once

#include <string>
#include <string_view>

namespace gpusonde::log {

struct Options {
  std::string file;  // Empty for stderr.
  bool is_json = false;
  bool is_verbose = false;
};

// Opens the file anew, as a log rotation needs. Throws UserError, and then keeps the old one.
void open(const Options& options);

void debug(std::string_view message);
void info(std::string_view message);
void warning(std::string_view message);
void error(std::string_view message);

// For a fault that lasts: it is told when it begins, every 10 minutes, and when it ends.
class Complaint {
 public:
  void raise(std::string_view message);
  void end(std::string_view message);

 private:
  double told_at_seconds_ = -1;
};

}  // namespace gpusonde::log
