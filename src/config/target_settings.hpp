// The settings that say what to probe and how to get there, each declared once.
#pragma once

#include <span>
#include <string_view>

#include "config/probe_settings.hpp"
#include "config/value.hpp"

namespace gpusonde {

struct CoreSetting {
  std::string_view path;
  std::string_view fallback;
  std::string_view help;
  void (*apply)(const Value&, ProbeSettings&);
};

std::span<const CoreSetting> core_settings();

// Fills in what follows from other settings, and refuses those that contradict each other.
void complete_target(ProbeSettings& settings);

}  // namespace gpusonde
