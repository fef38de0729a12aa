// Keeps the load of active tests from raising alerts. For the loop's thread.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace gpusonde::daemon {

class TestLoads {
 public:
  // The host is under test for that long from now.
  void note(const std::string& host, Seconds time);
  // Likewise for a test that someone else runs. Until then, withhold() keeps its cards from being
  // free.
  void note_announced(const std::string& host, Seconds time);
  void withhold(Result& result) const;
  // Turns the alerts that load alone may have raised into pending breaches, unless they are among
  // the standing ones. While the host cools down, that holds only for warnings.
  void hold_back(Result& result, const std::vector<Alert>& standing);

 private:
  std::map<std::string, Deadline> until_;
  std::map<std::string, Deadline> announced_until_;
};

}  // namespace gpusonde::daemon
