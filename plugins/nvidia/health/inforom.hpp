// The infoROM's checksums, which only nvidia-smi's default table validates. That is slow under
// load on recent drivers, so it is done daily.
#pragma once

#include <vector>

#include "health/card.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {

inline constexpr gpusonde_template kValidation =
    smi::command("nvidia.table", "nvidia-smi", "^WARNING ^.---");

// Sets or clears "corrupt" in each card's entry of the memo. Returns false while it waits.
bool validate_inforoms(const Step& step, const smi::Table& table,
                       const std::vector<CardHealth>& cards, Entries& memo);

}  // namespace nvidia::health
