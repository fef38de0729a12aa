// Records and the last state in, alerts and the next state out. No I/O and no clock.
#pragma once

#include <string>

#include "engine/watch/device_memory.hpp"
#include "engine/watch/state.hpp"
#include "engine/watch/subjects.hpp"
#include "model/result.hpp"

namespace gpusonde {

// For a state that has one user: what a watch has raised stays raised when its settings change, so
// that an edit does not look like a recovery. What belongs to no enabled watch is dropped.
void carry_over(const std::vector<Watch>& watches, WatchState& state);

// Gives each collection the models that its watches' overrides need. Call it before judge().
void share_models(Result& result);

// Applies the collection's watches, at its time, and gives it its alerts and pending breaches.
// `boot_id` is empty if the target was not reached.
void judge(Collection& collection, const Result& result, SubjectFinder& subjects,
           WatchState& state);

// Orders and folds the alerts of all collections, and sets the status.
void conclude(Result& result, const Selection& selection, IndexedCards& indexed,
              DeviceMemory& known);
void settle_status(Result& result);

}  // namespace gpusonde
