#include "probe/forget.hpp"

#include <utility>

#include "probe/step_call.hpp"

namespace gpusonde {

bool forget(const Plugins& plugins, ProbeState& state, const std::string& instance) {
  if (instance.empty()) return !std::exchange(state.collectors, {}).empty();
  bool was_known = false;
  for (const Manifest* manifest : plugins.manifests()) {
    const auto stored = state.collectors.find(manifest->name);
    if (stored == state.collectors.end()) continue;
    const CollectorPlan plan{manifest, false, {}, manifest->watches};
    const Greeting greeting;
    const Result nothing;
    const StepInput input{plan, plugins.functions_of(*manifest), greeting, nothing};
    was_known = call_forget(input, instance, stored->second.memo) || was_known;
    for (auto& [key, tracks] : stored->second.watches) {
      was_known = tracks.by_instance.erase(instance) > 0 || was_known;
    }
  }
  return was_known;
}

}  // namespace gpusonde
