// The text format of recorded runs. docs/formats.md describes it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "remote/transport.hpp"

namespace gpusonde {

// What a collector keeps between runs.
struct Memo {
  unsigned version = 0;
  std::string text;
  bool is_packed = false;  // The text is in gzip. Only a poller's state has such.

  bool operator==(const Memo&) const = default;
};

struct RecordedRequest {
  std::string line;     // The template's id and the arguments.
  std::string comment;  // The command, for people. It is not read back.
  Reply reply;
};

struct RecordedRun {
  Greeting greeting;
  std::vector<RecordedRequest> requests;
  std::optional<Problem> failure;  // What ended it after the login.
};

struct Transcript {
  std::string host;
  std::vector<std::string> collectors;
  std::map<std::string, Memo> memos;  // By collector, from before the first run.
  std::vector<RecordedRun> runs;
};

// `name` is the file's, for errors. Throws UserError.
Transcript parse_transcript(std::string_view text, const std::string& name);

// A transcript is its head followed by its runs.
std::string transcript_head(const Transcript& transcript);
std::string transcript_run(const RecordedRun& run);

}  // namespace gpusonde
