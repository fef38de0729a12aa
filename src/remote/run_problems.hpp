// What ends a request or a run, in the same words with and without the runner.
#pragma once

#include "remote/patience.hpp"

namespace gpusonde {

// "nvidia-smi", "Reading /proc/meminfo"
std::string subject_of(const Request& request);

inline Reply unfinished(Reply::Status status, std::string why) {
  return {status, 0, "", std::move(why)};
}

// `activity` completes "Timed out after 30 s ...".
Problem timed_out(const Patience& patience, const std::string& activity);
Problem too_slow(const Patience& patience, const Request& request);
Problem flooded_run();

}  // namespace gpusonde
