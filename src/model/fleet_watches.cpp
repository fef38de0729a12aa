#include "model/fleet_watches.hpp"

namespace gpusonde {
namespace {

Watch fleet_watch(const char* name, WatchKind kind, const char* action) {
  Watch watch;
  watch.name = name;
  watch.kind = kind;
  watch.action = action;
  watch.rule.runs = 3;
  // After a restart, the first runs have nothing to be compared with.
  watch.rule.clear_runs = 3;
  return watch;
}

}  // namespace

const Manifest& fleet_manifest() {
  static const Manifest manifest = [] {
    Manifest fleet;
    fleet.name = "(fleet)";
    fleet.gives_way = true;
    fleet.watches = {
        fleet_watch(kStragglerWatch, WatchKind::kAbove,
                    "It may hold back the whole job. Fix the cause, or move the job."),
        fleet_watch(kDriftWatch, WatchKind::kReported,
                    "Make the host like the others, or turn this watch off for it. 'gpusonde "
                    "inventory --diff' shows all differences.")};
    // Percent. Our own figure, below the 20 % that must be found.
    fleet.watches.front().rule.warning = Threshold::above(15);
    return fleet;
  }();
  return manifest;
}

}  // namespace gpusonde
