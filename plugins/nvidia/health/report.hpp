// What only `nvidia-smi -q` tells: the slowdown points, and before driver 590 or so the remapped
// rows and the SRAM threshold.
#pragma once

#include <array>
#include <vector>

#include "health/card.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {

inline constexpr const char* kReportLines =
    "^[GU] Slowdown T.Limit Remap able.Error Pend Thresh bank";
inline constexpr gpusonde_template kReport =
    smi::command("nvidia.report", "nvidia-smi -q -d TEMPERATURE,ECC,ROW_REMAPPER", kReportLines);
inline constexpr gpusonde_template kReportOnSome =
    smi::command("nvidia.report-some", "nvidia-smi -q -d TEMPERATURE,ECC,ROW_REMAPPER -i {fields}",
                 kReportLines);

// For an older key line, and for a driver that does not know ROW_REMAPPER.
inline constexpr gpusonde_template kTemperatures =
    smi::command("nvidia.temperatures", "nvidia-smi -q -d TEMPERATURE", "^GPU Slowdown T.Limit");
inline constexpr gpusonde_template kRemaps =
    smi::command("nvidia.remaps",
                 "nvidia-smi --query-remapped-rows=gpu_uuid,remapped_rows.correctable,"
                 "remapped_rows.uncorrectable,remapped_rows.pending,remapped_rows.failure "
                 "--format=csv,noheader");

// Asks in every run where the query lacks something that changes, and otherwise daily. The points
// are kept in `memo` by UUID. Returns false while it waits.
bool add_report(const Step& step, const smi::Table& table, std::vector<CardHealth>& cards,
                Entries& memo);

}  // namespace nvidia::health
