#include "engine/probe/forget.hpp"

#include <algorithm>
#include <utility>

#include "engine/probe/step_call.hpp"

namespace gpusonde {

namespace {

// A raised alert is only marked. Dropping it would tell of a recovery, although its fault may be
// one of the present, such as heat.
bool forget_tracks(WatchState& watches, const std::string& instance) {
  bool was_known = false;
  for (auto& [key, tracks] : watches) {
    for (auto& [own, track] : tracks.by_instance) {
      if (!instance.empty() && own != instance) continue;
      was_known = was_known || !track.is_forgotten;
      track.is_forgotten = true;
      track.counter.reset();
    }
  }
  return was_known;
}

// Whether it has alerts, and none of them says that it is gone.
bool is_only_sick(const ProbeState& state, const std::string& instance) {
  bool is_sick = false;
  for (const auto& [name, collector] : state.collectors) {
    for (const auto& [key, tracks] : collector.watches) {
      const auto track = tracks.by_instance.find(instance);
      if (track == tracks.by_instance.end()) continue;
      if (track->second.absence != Absence::kNone) return false;
      is_sick = is_sick || track->second.hysteresis.level() != Level::kOk;
    }
  }
  return is_sick;
}

// Who forgets a sick device means its alerts. It stays known, and still counts if its host fails.
bool forget_devices(ProbeState& state, const std::string& instance) {
  const auto is_meant = [&](const KnownDevice& device) {
    return instance.empty() || device.subject.id == instance || device.subject.parent == instance;
  };
  std::vector<KnownDevice> others = state.devices.all();
  const bool was_known = std::erase_if(others, is_meant) > 0;
  if (instance.empty() || !is_only_sick(state, instance)) state.devices.replace(std::move(others));
  return was_known;
}

bool forget_memo(const Plugins& plugins, const Manifest& manifest, const std::string& instance,
                 Memo& memo) {
  CollectorPlan plan;
  plan.manifest = &manifest;
  plan.watches = manifest.watches;
  const Greeting greeting;
  const Result nothing;
  Memo next = memo;
  const bool was_known =
      call_forget({plan, plugins.functions_of(manifest), greeting, nothing}, instance, next);
  if (was_known) memo = std::move(next);
  return was_known;
}

}  // namespace

bool forget(const Plugins& plugins, ProbeState& state, const std::string& instance) {
  const bool is_for_all = instance.empty();
  bool was_known = forget_devices(state, instance);
  for (auto& [name, collector] : state.collectors) {
    const Manifest* manifest = plugins.find(name);
    const bool keeps_memo =
        manifest != nullptr && forget_memo(plugins, *manifest, instance, collector.memo);
    if (is_for_all && !keeps_memo) collector.memo = {};
    if (is_for_all) collector.counters = {};
    was_known = forget_tracks(collector.watches, instance) || keeps_memo || is_for_all || was_known;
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
