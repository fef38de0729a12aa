#include "probe/forget.hpp"

#include <utility>

#include "probe/step_call.hpp"

namespace gpusonde {

bool forget(const Plugins& plugins, ProbeState& state, const std::string& instance) {
  const auto before = instance.empty() ? std::exchange(state.collectors, {}) : state.collectors;
  bool was_known = instance.empty() && !before.empty();
  for (const Manifest* manifest : plugins.manifests()) {
    const auto stored = before.find(manifest->name);
    if (stored == before.end()) continue;
    CollectorPlan plan;
    plan.manifest = manifest;
    plan.watches = manifest->watches;
    const Greeting greeting;
    const Result nothing;
    const StepInput input{plan, plugins.functions_of(*manifest), greeting, nothing};
    Memo memo = stored->second.memo;
    const bool is_in_memo = call_forget(input, instance, memo);
    if (is_in_memo) state.collectors[manifest->name].memo = std::move(memo);
    if (instance.empty()) continue;
    was_known = was_known || is_in_memo;
    for (auto& [key, tracks] : state.collectors[manifest->name].watches) {
      was_known = tracks.by_instance.erase(instance) > 0 || was_known;
    }
  }
  return was_known;
}

std::string instance_named(const ProbeState& state, const std::string& typed) {
  std::set<std::string> matches;
  for (const auto& [name, collector] : state.collectors) {
    for (const auto& [key, tracks] : collector.watches) {
      for (const auto& [instance, track] : tracks.by_instance) {
        if (names_instance(typed, instance)) matches.insert(instance);
      }
    }
  }
  return matches.size() == 1 ? *matches.begin() : typed;
}

std::set<std::string> raised_watches(const ProbeState& state, const std::string& instance) {
  std::set<std::string> watches;
  for (const auto& [name, collector] : state.collectors) {
    for (const auto& [key, tracks] : collector.watches) {
      for (const auto& [own, track] : tracks.by_instance) {
        if ((instance.empty() || own == instance) && track.hysteresis.level() != Level::kOk)
          watches.insert(key.substr(0, key.find('/')));
      }
    }
  }
  return watches;
}

}  // namespace gpusonde
