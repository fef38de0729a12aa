#include "engine/watch/subjects.hpp"

#include <utility>

namespace gpusonde {

// The best witness of a device comes first.
void SubjectFinder::gather() {
  for (const Collection& collection : result_.collections) {
    for (const Record& record : collection.records) {
      records_[{collection.manifest, record.id()}] = &record;
      if (is_device(record.kind())) devices_.try_emplace(record.id(), record.subject());
    }
  }
  for (const KnownDevice& known : remembered_)
    devices_.try_emplace(known.subject.id, known.subject);
  const auto add_card = [&](std::string_view id) {
    if (!id.empty()) devices_.try_emplace(id, Subject{SubjectKind::kGpu, std::string(id)});
  };
  for (const Collection& collection : result_.collections) {
    for (const Record& record : collection.records) add_card(record.parent());
    for (const Finding& finding : collection.findings) {
      if (finding.absence != Absence::kNone && collection.manifest->subject == SubjectKind::kGpu)
        add_card(finding.instance);
    }
  }
}

Subject SubjectFinder::find(const Collection& source, std::string_view instance, Absence absence) {
  if (instance == kHostInstance) return Subject::host();
  if (!std::exchange(has_gathered_, true)) gather();
  if (const auto device = devices_.find(instance); device != devices_.end()) return device->second;
  if (const auto own = records_.find({source.manifest, instance}); own != records_.end())
    return own->second->subject();
  // A device is not made up from a name alone, unless it is said to be gone.
  const SubjectKind kind = source.manifest->subject;
  const bool is_of_own_kind =
      absence != Absence::kNone || kind == SubjectKind::kPort || kind == SubjectKind::kDisk;
  return {is_of_own_kind ? kind : SubjectKind::kOther, std::string(instance)};
}

}  // namespace gpusonde
