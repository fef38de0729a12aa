// The RAM and the local disks of a host, from whichever collectors tell of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace gpusonde {

struct Resource {
  std::string name;  // Of a disk: where it is mounted.
  std::optional<double> used_mib;
  std::optional<double> total_mib;
  Level level = Level::kOk;  // Of its gravest alert.

  std::optional<double> used_percent() const;
};

struct Resources {
  std::optional<Resource> ram;
  std::vector<Resource> disks;
};

bool tells_of_resources(const Manifest& manifest);
Resources resources_of(const Result& result);

}  // namespace gpusonde
