// All that a probe remembers between runs, and its stored form. docs/formats.md describes that.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "engine/watch/device_memory.hpp"
#include "engine/watch/rates.hpp"
#include "engine/watch/state.hpp"
#include "remote/transcript.hpp"

namespace gpusonde {

struct CollectorState {
  Memo memo;
  WatchState watches;
  CounterReadings counters = {};

  bool operator==(const CollectorState&) const = default;
};

struct ProbeState {
  std::map<std::string, CollectorState> collectors;
  StuckProcesses stuck;
  IndexedCards indexed_cards = {};
  DeviceMemory devices = {};
  std::string boot_id = {};           // The last that the target has told.
  int64_t slowest_start_seconds = 0;  // Of the last run's programs that may hang.

  bool operator==(const ProbeState&) const = default;
};

// Whether `next` is worth storing at once. `result` is of the run that made it from `state`.
bool has_major_change(const ProbeState& state, const ProbeState& next, const Result& result);

// Compresses the long memos, for a state that stays in memory between runs.
void pack_long_memos(ProbeState& state);
std::string plain_text_of(const Memo& memo);

// State from a later release is not damaged, and must be left as it is.
class NewerStateError : public UserError {
 public:
  using UserError::UserError;
};

std::string state_to_json(const ProbeState& state);
// Throws UserError.
ProbeState state_from_json(std::string_view text);

}  // namespace gpusonde
