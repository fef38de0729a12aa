// What a collector declares about itself, as checked and copied from its plugin.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/level.hpp"

namespace gpusonde {

enum class OutputKind { kGauge, kCounter, kState, kInfo };
enum class WatchKind { kAbove, kBelow, kAvoid, kRose, kExpected, kReported };

std::string_view name_of(OutputKind kind);
std::string_view name_of(WatchKind kind);

struct Output {
  std::string name;
  std::string label;
  std::string unit;
  OutputKind kind = OutputKind::kGauge;
  std::string brief;
  std::string note;
};

// The part of a watch that a user can override for a host, a model or an instance.
struct Rule {
  bool enabled = true;
  std::optional<double> warning;
  std::optional<double> critical;
  std::vector<std::string> avoid;
  std::vector<std::string> expect;
  std::optional<size_t> expect_count;
  Level level = Level::kWarning;
  unsigned runs = 1;
  unsigned clear_runs = 1;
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
  Rule rule;
  std::vector<Override> overrides;  // The last that matches applies.
  // The user's `runs`, which replaces the count of a finding that asks for several.
  std::optional<unsigned> finding_runs;
};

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

  bool operator==(const Template&) const = default;
};

struct Manifest {
  std::string name;
  std::string title;
  std::string noun;
  unsigned memo_version = 0;
  std::vector<std::string> needs;
  std::vector<Output> outputs;
  std::vector<Watch> watches;
  std::vector<DeclaredSetting> settings;
  std::vector<Template> templates;

  std::optional<size_t> index_of(std::string_view output) const;
};

}  // namespace gpusonde
