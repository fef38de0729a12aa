// What a server knows of one host at one moment. It never changes, so any thread may read it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace gpusonde {

// The instance of the alert that the hosts behind a dead jump host share.
inline constexpr const char* kJumpHost = "jump-host";

// An alert as a server keeps it: a result's own, or one about the host not answering.
struct HeldAlert {
  std::string host;  // A jump host's name, if it is about that.
  std::string watch;
  std::string instance;
  Level level = Level::kWarning;
  Time since;
  bool is_stale = false;
  bool is_folded = false;
  std::string message;
  std::string action;
  std::map<std::string, std::string> labels;

  std::string key() const { return host + '\n' + watch + '\n' + instance; }
};

inline HeldAlert held_from(const Result& result, const Alert& alert) {
  return {result.host,  alert.name.watch, alert.name.instance,         alert.level,
          alert.since,  alert.stale,      alert.caused_by.has_value(), alert.message,
          alert.action, result.labels};
}

struct HostView {
  std::shared_ptr<const Result> result;
  bool is_waiting = true;  // No run has ended yet, or none for too long.
  Deadline received;
  Seconds life{};  // How long the result is fresh.
  Seconds interval{};
  double ended_at_seconds = 0;  // Since 1970.
  std::vector<HeldAlert> alerts;
  std::vector<Deadline> last_successes;  // For each collection; zero for none.
  uint64_t runs = 0;
  uint64_t skipped_runs = 0;
};

using HostViews = std::vector<std::shared_ptr<const HostView>>;

}  // namespace gpusonde
