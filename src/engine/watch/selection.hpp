// Leaves cards out of a result, for --gpu and --ignore.
#pragma once

#include "engine/watch/state.hpp"
#include "model/result.hpp"

namespace gpusonde {

// Sets `left_out`, and drops those cards' alerts. Call it before the alerts are folded, so that
// none hides behind one that is dropped. A lost card whose UUID is not known may be a chosen one.
void drop_unselected_alerts(const Selection& selection, IndexedCards& indexed, Result& result);

// For a device that the result does not list.
bool is_selected(const KnownDevice& device, const Selection& selection,
                 const IndexedCards& indexed);

// The ignored names for which none of these hosts has a card, as far as they could be looked at.
std::vector<std::string> unmatched_ignores(const Results& results);

// Drops their records. Call it after folding, which counts them.
void drop_unselected_records(Result& result);

}  // namespace gpusonde
