// Decides what to ask a target. A healthy one gets the query and, now and then, the help.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "gpus/memo.hpp"
#include "gpus/reading.hpp"
#include "plugin.hpp"

namespace nvidia::gpus {

struct Survey {
  std::optional<Reply> unanswered;  // Set if the query did not run to its end.
  Reading reading;
  std::map<std::string, std::string> uuids_by_address;  // Only when a complaint names an address.
  bool inside_job = false;  // The login is in a Slurm job's cgroup, which hides the other GPUs.
};

// Empty while replies are awaited. Updates the memo's field list.
std::optional<Survey> take_survey(const Step& step, Memo& memo);

}  // namespace nvidia::gpus
