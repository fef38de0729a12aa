#include "model/resources.hpp"

#include <algorithm>

namespace gpusonde {

std::optional<double> Resource::used_percent() const {
  if (!used_mib || !total_mib || *total_mib <= 0) return std::nullopt;
  return 100 * *used_mib / *total_mib;
}

bool tells_of_resources(const Manifest& manifest) {
  return manifest.subject == SubjectKind::kDisk ||
         (manifest.subject == SubjectKind::kHost && manifest.index_of(Role::kMemoryTotal));
}

Resources resources_of(const Result& result) {
  Resources resources;
  for (const Collection& collection : result.collections) {
    if (!tells_of_resources(*collection.manifest)) continue;
    for (const Record& record : collection.records) {
      Resource& one = record.kind() == SubjectKind::kDisk ? resources.disks.emplace_back()
                                                          : resources.ram.emplace();
      one = {std::string(record.id()), number_in(record.cell(Role::kMemoryUsed)),
             number_in(record.cell(Role::kMemoryTotal))};
      for (const Alert& alert : result.alerts) {
        if (alert.collector == collection.manifest->name && alert.subject.id == record.id())
          one.level = std::max(one.level, alert.level);
      }
    }
  }
  return resources;
}

}  // namespace gpusonde
