// A probe's settings, checked and typed.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "config/diag_settings.hpp"
#include "config/tree.hpp"
#include "model/manifest.hpp"
#include "model/result.hpp"
#include "model/target.hpp"

namespace gpusonde {

struct CollectorPlan {
  const Manifest* manifest = nullptr;
  bool was_named = false;
  bool is_optional = false;  // It runs only because it is a default, and the probe can do without.
  bool has_rates = false;
  Seconds interval{};  // Zero for every run.
  std::map<std::string, std::string, std::less<>> settings;
  std::vector<Watch> watches;
};

// A server raises these two itself, on a host that it has not been able to judge for a while.
inline constexpr const char* kUnreachableWatch = "unreachable";
inline constexpr const char* kUncheckedWatch = "unchecked";

struct HostWatch {
  bool is_enabled = true;
  Seconds after{300};
};

struct UnusedSettings {
  std::string message;         // Empty if all settings are used.
  bool ask_for_check = false;  // So the status is at least unknown.
};

struct ProbeSettings {
  std::string name;
  Target target;
  Seconds timeout{30};
  Seconds interval{60};
  bool is_aligned = false;
  Seconds offset{};
  HostWatch unreachable;
  HostWatch unchecked;
  std::map<std::string, std::string> labels;
  std::string state_dir;
  bool state_dir_was_given = false;
  std::optional<unsigned> runs;
  UnusedSettings unused;
  std::string node_pattern;  // Empty for the host's name.
  DiagSettings diag;
  Selection selection;
  std::vector<std::string> collector_names;
  std::vector<std::string> rate_collectors{"system", "lustre"};
  // Those that are needed come before those that need them. Probes with like settings share it.
  std::shared_ptr<const std::vector<CollectorPlan>> collectors;

  std::shared_ptr<const std::vector<Watch>> fleet_watches;
  std::string group_label;  // Empty if hosts are grouped by their models.

  // In a server that runs active tests: the collectors that watch over those.
  std::shared_ptr<const std::vector<CollectorPlan>> test_collectors;

  // As a scheduler or an MPI launcher knows the host.
  std::string node_name() const;

  // How long a result is fresh: one run may be skipped, and the next take all its time.
  Seconds result_life() const { return 2 * interval + timeout; }

  // A replay leaves no state behind unless it is told where.
  bool keeps_state() const {
    return target.protocol != Target::Protocol::kReplay || state_dir_was_given;
  }
};

using Manifests = std::vector<const Manifest*>;

inline Manifests manifests_of(const std::vector<CollectorPlan>& plans) {
  Manifests manifests;
  for (const CollectorPlan& plan : plans) manifests.push_back(plan.manifest);
  return manifests;
}

struct Plans {
  std::vector<CollectorPlan> collectors;
  std::vector<Watch> fleet_watches;
};

// Lets the probes of a fleet share their plans, by the settings that those depend on.
using PlanCache = std::map<std::string, std::shared_ptr<const Plans>>;

// Throws UserError for an unknown path, a bad value or settings that contradict each other.
// Without a host in the tree, the target is left without one.
ProbeSettings compile_settings(const SettingsTree& tree, const Manifests& manifests,
                               PlanCache* cache = nullptr);

// The plugins have to be loaded before the other settings can be checked.
std::vector<std::string> plugin_files(const SettingsTree& tree);

struct SettingHelp {
  std::string path;
  std::string fallback;
  std::string help;
};

// All that is not a watch's or a collector's.
std::vector<SettingHelp> describe_settings();

}  // namespace gpusonde
