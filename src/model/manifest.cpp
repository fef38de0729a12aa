#include "model/manifest.hpp"

#include <algorithm>

namespace gpusonde {

std::string_view name_of(OutputKind kind) {
  switch (kind) {
    case OutputKind::kGauge: return "gauge";
    case OutputKind::kCounter: return "counter";
    case OutputKind::kState: return "state";
    case OutputKind::kInfo: return "info";
  }
  return "info";
}

std::string_view name_of(WatchKind kind) {
  switch (kind) {
    case WatchKind::kAbove: return "above";
    case WatchKind::kBelow: return "below";
    case WatchKind::kAvoid: return "avoid";
    case WatchKind::kRose: return "rose";
    case WatchKind::kExpected: return "expected";
    case WatchKind::kReported: return "reported";
    case WatchKind::kEquals: return "equals";
  }
  return "reported";
}

Level Rule::level_at(double value) const {
  if (critical && critical->is_breached_by(value)) return Level::kCritical;
  return warning && warning->is_breached_by(value) ? Level::kWarning : Level::kOk;
}

bool is_enabled(const Watch& watch) {
  return watch.rule.enabled || std::any_of(watch.overrides.begin(), watch.overrides.end(),
                                           [](const Override& one) { return one.rule.enabled; });
}

const Output& Manifest::column(size_t index) const {
  return index < outputs.size() ? outputs[index] : rates[index - outputs.size()].output;
}

std::optional<size_t> Manifest::index_of(std::string_view output) const {
  for (size_t i = 0; i < column_count(); ++i) {
    if (column(i).name == output) return i;
  }
  return std::nullopt;
}

}  // namespace gpusonde
