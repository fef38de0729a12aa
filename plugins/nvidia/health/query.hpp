// What `health` asks of --query-gpu. `gpus` adds it to its own query when both run.
#pragma once

#include <array>
#include <string>

#include "smi/query.hpp"

namespace nvidia::health {

std::string choose_fields(const smi::Listed& listed, bool was_refused);

inline constexpr std::array<std::string_view, 2> kLaterFields{
    "driver_version,kmd_version,vbios_version", "ecc.mode.current"};
inline constexpr smi::Query kHealthQuery{choose_fields, true, kLaterFields};

}  // namespace nvidia::health
