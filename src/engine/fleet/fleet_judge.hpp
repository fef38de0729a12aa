// Sets each host against the latest results of all others, and adds the alerts that come of it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/probe_settings.hpp"
#include "engine/fleet/drift.hpp"
#include "engine/fleet/stragglers.hpp"
#include "engine/watch/hysteresis.hpp"

namespace gpusonde::fleet {

class FleetJudge {
 public:
  // Lets the result count when other hosts are judged.
  void note(const Result& result, const ProbeSettings& settings, Deadline now);
  // Notes it too. `standing` are the host's alerts before this run, which may be from before a
  // restart. Returns devices_of(result), which it has at hand.
  std::vector<Device> judge(Result& result, const ProbeSettings& settings,
                            const std::vector<Alert>& standing, Deadline now);
  void keep_only(const std::set<std::string>& hosts);

 private:
  using Counts = std::map<AlertName, Hysteresis>;

  void note(const Result& result, const std::vector<Device>& devices, const ProbeSettings& settings,
            Deadline now);

  Stragglers stragglers_;
  Drift drift_;
  std::map<std::string, Deadline> unread_since_;  // For the hosts whose cards cannot be read now.
  std::map<std::string, Counts> counts_;          // For every host that was noted.
};

}  // namespace gpusonde::fleet
