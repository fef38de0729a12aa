#pragma once

#include <memory>

#include "base/event_loop.hpp"
#include "remote/transcript.hpp"

namespace gpusonde {

// Each run plays the transcript's next one; after the last, that one again.
std::unique_ptr<Transport> make_replay_transport(EventLoop& loop,
                                                 std::shared_ptr<const Transcript> transcript);

// Passes everything to `inner`, and keeps the latest run in `run`.
std::unique_ptr<Transport> make_recording_transport(std::unique_ptr<Transport> inner,
                                                    RecordedRun& run);

}  // namespace gpusonde
