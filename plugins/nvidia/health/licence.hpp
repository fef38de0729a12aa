// The licence of a vGPU guest, which only the whole of `nvidia-smi -q` tells.
#pragma once

#include <vector>

#include "health/card.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {

inline constexpr gpusonde_template kLicences =
    smi::command("nvidia.licences", "nvidia-smi -q", "^GPU License.Status");

// Asks daily, and only in a guest, and gives each card its cell. Returns false while it waits.
bool add_licences(const Step& step, std::vector<CardHealth>& cards, Entries& memo);

}  // namespace nvidia::health
