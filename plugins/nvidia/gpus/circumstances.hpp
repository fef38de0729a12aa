// What else is asked when a card is sick or absent. A healthy host needs none of it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gpus/memo.hpp"
#include "plugin.hpp"
#include "smi/table.hpp"

namespace nvidia::gpus {

struct Circumstances {
  std::map<std::string, std::string> uuids_by_address;  // Only when a complaint names an address.
  bool inside_job = false;   // The login is in a Slurm job's cgroup, which hides the other GPUs.
  bool has_no_card = false;  // Neither nvidia-smi, the PCI bus nor the host's past shows one.
};

// Adds to the table the cards that a query leaves out in silence. Empty while replies are awaited.
std::optional<Circumstances> look_into(const Step& step, smi::Table& table,
                                       const std::vector<KnownCard>& known);

}  // namespace nvidia::gpus
