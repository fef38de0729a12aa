#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "support/process.hpp"

namespace gpusonde::test {

// A program on a pseudo-terminal of 24 rows and 80 columns.
class Terminal {
 public:
  Terminal(const Words& command, const Environment& environment);

  void type(const std::string& keys);
  void resize(unsigned short rows, unsigned short columns);
  // Waits for the words to be printed after those that were last waited for.
  bool shows(const std::string& words);
  // Waits until the last whole frame of `top`, without escape codes, satisfies the condition.
  bool has_frame(const std::function<bool(const Words&)>& condition);
  int wait();

  const std::string& printed() const { return printed_; }
  Process& process() { return *process_; }
  bool is_as_it_was() const;

 private:
  void take_output();

  Descriptor master_;
  Descriptor slave_;
  termios before_{};
  std::optional<Process> process_;
  std::string printed_;
  size_t seen_ = 0;
};

}  // namespace gpusonde::test
