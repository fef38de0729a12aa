// Leaves cards out of a result, for --gpu and --ignore.
#pragma once

#include "model/result.hpp"

namespace gpusonde {

// Sets `left_out`, and drops those cards' alerts. Call it before the alerts are folded, so that
// none hides behind one that is dropped. A card that may or may not be meant is kept.
void drop_unselected_alerts(const Selection& selection, Result& result);

// Drops their records. Call it after folding, which counts them.
void drop_unselected_records(Result& result);

}  // namespace gpusonde
