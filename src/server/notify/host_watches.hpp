// The server's own watches, `unreachable` and `unchecked`. They count time and not runs, since a
// host that fails is tried less and less often.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/probe_settings.hpp"

namespace gpusonde::notify {

class HostWatches {
 public:
  // These give the host's alerts from this source. `before` are those that stand.
  std::vector<Alert> after_run(const Result& result, const ProbeSettings& settings,
                               const std::vector<Alert>& before, Deadline now);
  std::vector<Alert> while_unpolled(const std::string& host, const ProbeSettings& settings,
                                    std::vector<Alert> before, Deadline now);

  void keep_only(const std::set<std::string>& hosts);

 private:
  struct Trouble {
    Deadline any;
    std::optional<Deadline> unreachable;
  };

  std::map<std::string, Trouble> troubled_since_;
};

}  // namespace gpusonde::notify
