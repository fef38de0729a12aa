// A host needs the cards of one vendor, and not those of each.
#pragma once

#include "engine/probe/state.hpp"
#include "model/result.hpp"

namespace gpusonde {

// Skips the collectors of each vendor whose cards the host lacks, and ends their alerts. If it has
// no vendor's cards, the first vendor's failure stands.
void excuse_absent_vendors(Result& result, ProbeState& state);

}  // namespace gpusonde
