#include "cli/transcript_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "remote/mask.hpp"

namespace gpusonde::cli {

TranscriptWriter::TranscriptWriter(Probe& probe, std::string path, bool masks)
    : settings_(probe.settings()),
      path_(std::move(path)),
      masks_(masks),
      file_(::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)) {
  struct stat status {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) {
    throw UserError("Cannot write the transcript " + in_quotes(path_) + ": " + error_text(errno) +
                    ".");
  }
  has_head_ = S_ISREG(status.st_mode) && status.st_size > 0;
  if (has_head_) {
    const Transcript old =
        parse_transcript(read_text_file(path_, "the transcript", limits::kStoredBytes), path_);
    const Transcript next = transcript_of({});
    if (old.host != next.host || old.collectors != next.collectors) {
      throw UserError(
          "The transcript " + in_quotes(path_) +
          " was recorded with another host, other collectors or another --mask. Name a new file.");
    }
  }
  probe.record_into(run_);
}

Transcript TranscriptWriter::transcript_of(const ProbeState& before) const {
  const Target& target = settings_.target;
  Transcript transcript{target.host, {}, {}, {run_}};
  for (const CollectorPlan& plan : *settings_.collectors) {
    transcript.collectors.push_back(plan.manifest->name);
    const auto stored = before.collectors.find(plan.manifest->name);
    if (stored == before.collectors.end()) continue;
    const Memo& memo = stored->second.memo;
    transcript.memos[stored->first] = {memo.version, plain_text_of(memo)};
  }
  if (masks_) mask_transcript(transcript, {target.host, target.ssh.address}, {target.ssh.user});
  return transcript;
}

void TranscriptWriter::append_last_run(const ProbeState& before) {
  const Transcript transcript = transcript_of(before);
  const std::string text = (std::exchange(has_head_, true) ? "" : transcript_head(transcript)) +
                           transcript_run(transcript.runs.front());
  errno = ENOSPC;  // For a write that is only cut short.
  if (::write(file_.get(), text.data(), text.size()) != static_cast<ssize_t>(text.size())) {
    throw UserError("Cannot write the transcript " + in_quotes(path_) + ": " + error_text(errno) +
                    ".");
  }
}

}  // namespace gpusonde::cli
