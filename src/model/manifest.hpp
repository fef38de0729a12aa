// What a collector declares about itself, as checked and copied from its plugin.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/level.hpp"
#include "model/subject.hpp"
#include "model/threshold.hpp"

namespace gpusonde {

// As gpusonde_role, which says what each means.
enum class Role {
  kNone,
  kParent,
  kIndex,
  kModel,
  kSerial,
  kAddress,
  kFirmware,
  kDriver,
  kUtilization,
  kMemoryUsed,
  kMemoryTotal,
  kTemperature,
  kPower,
  kMemoryTemperature,
  kClock,
  kFan,
  kAccess,
  kUser,
  kProgram,
  kAge,
  kJob,
  kPod,
  kContainer,
  kFaultCount,
  kSpareRows,
  kSlotGeneration,
  kMemorySharing,
  kShare,
  kPartition,
  kSelectedAs,
  kPowerLimit,
  kEccMode,
  kLinkCount,
};
inline constexpr size_t kRoleCount = static_cast<size_t>(Role::kLinkCount) + 1;

enum class OutputKind { kGauge, kCounter, kState, kInfo };
// As gpusonde_watch_kind. Only a user's own watch can be of the kind kEquals.
enum class WatchKind { kAbove, kBelow, kAvoid, kRose, kExpected, kReported, kEquals };

std::string_view name_of(OutputKind kind);
std::string_view name_of(WatchKind kind);

struct Output {
  std::string name;
  std::string label;
  std::string unit;
  OutputKind kind = OutputKind::kGauge;
  std::string brief;
  std::string note;
  Role role = Role::kNone;
  bool is_essential = false;  // It is in a brief scrape.
  bool tells_slowdown = false;
};

// "received-rate" for the counter "received". The host derives it.
struct Rate {
  Output output;
  size_t counter = 0;  // Its position among the outputs.
};

// The part of a watch that a user can override for a host, a model or an instance.
struct Rule {
  bool enabled = true;
  std::optional<Threshold> warning;
  std::optional<Threshold> critical;
  std::vector<std::string> avoid;
  std::vector<std::string> allowed;  // Patterns, for the kind kEquals.
  std::vector<std::string> expect;
  std::optional<size_t> expect_count;
  Level level = Level::kWarning;
  unsigned runs = 1;
  unsigned clear_runs = 1;

  Level level_at(double value) const;
};

struct Override {
  enum class By { kModel, kInstance };
  By by = By::kModel;
  std::string pattern;
  Rule rule;
};

struct Watch {
  std::string name;
  std::string title;
  WatchKind kind = WatchKind::kAbove;
  std::string output;
  std::string action;
  std::string meaning;
  std::string basis;
  std::vector<std::string> explains;
  bool drains_host = false;   // Its action is to drain or reboot the whole host.
  bool is_about_use = false;  // It makes no device sick.
  bool rests_on_past = false;
  bool follows_load = false;
  bool is_about_setting = false;
  Rule rule;
  std::vector<Override> overrides;  // The last that matches applies.
  // The user's `runs`, which replaces the count of a finding that asks for several.
  std::optional<unsigned> finding_runs;
  // These follow from the rest, and are worked out once for all runs.
  size_t column = 0;  // Of `output`.
  std::string state_key;
};

// Whether the watch is on for any instance.
bool is_enabled(const Watch& watch);

struct DeclaredSetting {
  std::string name;
  std::string type;
  std::string fallback;
  std::string help;
};

struct Template {
  std::string id;
  std::vector<std::string> words;
  std::vector<std::string> filter;
  std::vector<std::string> search;
  bool reads_files = false;
  bool may_hang = false;
  bool sensitive = false;
  unsigned last_lines = 0;
  std::string if_slow = {};
  std::string hang_domain = {};
  bool is_active = false;

  bool operator==(const Template&) const = default;
};

struct Manifest {
  std::string name;
  std::string title;
  std::string noun;
  SubjectKind subject = SubjectKind::kOther;
  std::string vendor;
  std::string selector;
  bool lists_devices = false;
  bool is_default = false;
  bool is_default_in_views = false;
  bool is_default_in_server = false;
  bool is_about_host = false;
  bool is_one_per_job = false;
  bool gives_way = false;
  // It states no subject, as no plugin of the first release does.
  bool goes_by_conventions = false;
  uint64_t interval_seconds = 0;
  unsigned memo_version = 0;
  std::vector<std::string> needs;
  std::vector<Output> outputs;
  std::vector<Rate> rates;
  std::vector<Watch> watches;
  std::vector<std::string> watches_given_up;  // Another plugin has these names, so they do not run.
  std::vector<DeclaredSetting> settings;
  std::vector<Template> templates;
  std::array<std::optional<uint32_t>, kRoleCount> columns_by_role;

  bool is_of_devices() const { return is_device(subject); }
  bool lists_cards() const { return lists_devices && subject == SubjectKind::kGpu; }
  // A record's columns are the outputs, followed by the rates.
  size_t column_count() const { return outputs.size() + rates.size(); }
  const Output& column(size_t index) const;
  std::optional<size_t> index_of(std::string_view output) const;
  std::optional<size_t> index_of(Role role) const {
    return columns_by_role[static_cast<size_t>(role)];
  }
};

}  // namespace gpusonde
