// What is saved of a card at each alert, since a lost or removed card tells nothing later.
#pragma once

#include <string>
#include <vector>

#include "model/host_view.hpp"
#include "server/store/database.hpp"

namespace gpusonde::store {

struct Evidence {
  Time time;
  std::string host;
  std::string uuid;  // Empty for an alert on no one card.
  std::string watch;
  // It is folded under no other, and its card had no alert before, or its host not this one.
  bool is_incident = false;
  std::string counters;  // A JSON object, by the names of the outputs.
};

// For those of `alerts`, the host's after a run, that are new or have a new level.
std::vector<Evidence> evidence_of(const std::vector<Alert>& alerts, const Result& result,
                                  const HostView& before);

// Throws StoreError.
void add_evidence(Database& history, const Evidence& evidence);

}  // namespace gpusonde::store
