// For --record: adds runs to a transcript file.
#pragma once

#include <string>

#include "base/descriptor.hpp"
#include "engine/probe/probe.hpp"

namespace gpusonde::cli {

class TranscriptWriter {
 public:
  // Throws UserError if the file cannot be written, or holds anything but runs of the same probe.
  TranscriptWriter(Probe& probe, std::string path, bool masks);

  // `before` is the state that the run began with. Throws UserError.
  void append_last_run(const ProbeState& before);

 private:
  Transcript transcript_of(const ProbeState& before) const;

  const ProbeSettings& settings_;
  std::string path_;
  bool masks_;
  Descriptor file_;
  bool has_head_ = false;
  RecordedRun run_;
};

}  // namespace gpusonde::cli
