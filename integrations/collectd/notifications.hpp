#pragma once

#include <map>
#include <string>

#include "collectd.hpp"

namespace collectd {

// 0 for "ok", 1 for "warning", 2 for "critical" and 3 for "unknown".
int number_of(const std::string& level);

// Why not all of a result could be judged, or nothing.
std::string trouble_in(const Json& result);

// Tells of each of one host's alerts when it is raised, changes its level, and ends.
class Notifier {
 public:
  void tell(const Json& result);

 private:
  using Name = std::pair<std::string, std::string>;  // The instance and the watch.

  struct Told {
    int severity = 0;
    std::string collector;
  };

  std::map<Name, Told> told_;
};

}  // namespace collectd
