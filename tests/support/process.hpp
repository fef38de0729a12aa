#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace gpusonde::test {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

Words operator+(Words words, const Words& more);

struct Ended {
  int code = -1;  // 128 and up for a signal.
  std::string out;
  std::string err;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

// A process group of its own, with only the given environment. It is killed with this object.
class Process {
 public:
  // With a `terminal`, that is its three streams and its controlling terminal.
  Process(Words command, const Environment& environment, const std::string& input = "",
          const std::string& terminal = "");
  Process(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  Ended wait();
  bool has_ended();
  void signal(int number) const;
  std::string output_so_far() const;

 private:
  pid_t id_ = 0;
  int code_ = -1;
  Descriptor out_;
  Descriptor err_;
};

// Polls for half a minute at most.
bool eventually(const std::function<bool()>& holds);

}  // namespace gpusonde::test
