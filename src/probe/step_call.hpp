// One call of a collector across the ABI.
#pragma once

#include <gpusonde/collector.h>

#include <optional>
#include <span>
#include <string>

#include "model/result.hpp"
#include "probe/ledger.hpp"
#include "settings/probe_settings.hpp"
#include "transport/transcript.hpp"

namespace gpusonde {

struct StepInput {
  const CollectorPlan& plan;
  const gpusonde_collector& functions;
  const Greeting& greeting;
  const Result& so_far;                       // For the records of the collectors that it needs.
  std::span<const CollectorPlan> plans = {};  // Of the whole probe.
};

// Empty if the collector queued requests in the ledger. Otherwise it has ended, and `memo` is new.
std::optional<Collection> call_step(const StepInput& input, Ledger& ledger, Memo& memo);

// Returns whether the instance was in the memo.
bool call_forget(const StepInput& input, const std::string& instance, Memo& memo);

}  // namespace gpusonde
