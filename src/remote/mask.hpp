#pragma once

#include <string>
#include <vector>

#include "remote/transcript.hpp"

namespace gpusonde {

// Takes what identifies a site out of a transcript: UUIDs (boot ids too), serial numbers, and the
// given host and user names. One value always gets the same stand-in, so the runs still agree.
void mask_transcript(Transcript& transcript, const std::vector<std::string>& hosts,
                     const std::vector<std::string>& users);

}  // namespace gpusonde
