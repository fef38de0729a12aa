#include "remote/run_problems.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace gpusonde {

std::string subject_of(const Request& request) {
  const Template& pattern = *request.pattern;
  return pattern.reads_files ? "Reading " + pattern.words.front() : pattern.words.front();
}

Problem timed_out(const Patience& patience, const std::string& activity) {
  return {
      Outcome::kUnreachable, Reason::kTimeout,
      fmt::format("Timed out after {} s {}.", format_number(patience.timeout().count()), activity),
      "Check the host and the network, or raise -t."};
}

Problem too_slow(const Patience& patience, const Request& request) {
  const Seconds start = patience.pace().quickest;
  const std::string& advice = request.pattern->if_slow;
  return {Outcome::kFailed, Reason::kSlow,
          fmt::format(
              "The host is slow: the {} s of the run left too little time for {}{}.",
              format_number(patience.timeout().count()),
              request.pattern->reads_files ? request.pattern->words.front() : subject_of(request),
              request.pattern->may_hang && start > Seconds(0.5)
                  ? fmt::format(", which takes {:.1f} s for each start", start.count())
                  : ""),
          advice.empty() ? "Raise -t." : advice + " Otherwise, raise -t."};
}

Problem flooded_run() {
  return {Outcome::kFailed, Reason::kTooMuchOutput,
          fmt::format("The replies of this run passed the limit of {} MiB.",
                      limits::kRunBytes / limits::kMebibyte),
          "Use -v to see which were asked for."};
}

}  // namespace gpusonde
