#pragma once

#include <gpusonde/collector.h>

namespace nvidia {

constexpr gpusonde_output output(const char* name, const char* label, const char* unit,
                                 gpusonde_output_kind kind, const char* brief,
                                 const char* note = nullptr) {
  return {sizeof(gpusonde_output), name, label, unit, kind, brief, note};
}

}  // namespace nvidia
