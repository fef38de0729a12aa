// One call of a collector across the ABI.
#pragma once

#include <gpusonde/collector.h>

#include <optional>
#include <span>
#include <string>

#include "config/probe_settings.hpp"
#include "engine/probe/request_queue.hpp"
#include "model/result.hpp"
#include "remote/transcript.hpp"

namespace gpusonde {

struct StepInput {
  const CollectorPlan& plan;
  const gpusonde_collector& functions;
  const Greeting& greeting;
  const Result& so_far;                       // For the records of the collectors that it needs.
  std::span<const CollectorPlan> plans = {};  // Of the whole probe.
  const Collection* last = nullptr;           // As its step gave it in the last run.
};

struct StepEffects {
  std::optional<Memo> memo;          // If the collector has ended, and its memo is another now.
  std::vector<std::string> awaited;  // The collectors that it waits for.
};

// For a collector that has broken the ABI's rules.
Collection broken_collection(const CollectorPlan& plan, std::string cause);

// Empty if the collector waits, for requests that it has queued or for other collectors.
std::optional<Collection> call_step(const StepInput& input, RequestQueue& requests,
                                    const Memo& memo, StepEffects& effects);

// Returns whether the instance was in the memo.
bool call_forget(const StepInput& input, const std::string& instance, Memo& memo);

}  // namespace gpusonde
