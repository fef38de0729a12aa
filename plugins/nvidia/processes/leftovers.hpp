// The watch `leaked-memory`: memory that a dead process has left on a card.
#pragma once

#include <map>

#include "plugin.hpp"
#include "processes/listing.hpp"
#include "smi/templates.hpp"

namespace nvidia::processes {

inline constexpr const char* kLeaked = "leaked-memory";

// Unlike the query, it also lists the programs that only draw.
inline constexpr gpusonde_template kAllProcesses =
    smi::command("nvidia.pids", "nvidia-smi -q -d PIDS -i {digits}", "Process");

// `gpus` must have ended. `owners` has the processes that ps knows, unless it could not be asked.
// Returns false while it waits.
bool judge_leftovers(const Step& step, const Listing& listing,
                     const std::map<unsigned, Owner>* owners, Entry& known);

}  // namespace nvidia::processes
