#include "engine/probe/conventions.hpp"

namespace gpusonde {
namespace {

void find_device_named_in(Problem& problem, const Collection& collection) {
  for (const Record& record : collection.records) {
    if (is_device(record.kind()) && problem.message().find(record.id()) != std::string::npos)
      problem.subject = record.subject();
  }
}

}  // namespace

void apply_conventions(Manifest& manifest) {
  manifest.goes_by_conventions = true;
  if (manifest.noun == "GPU") manifest.subject = SubjectKind::kGpu;
  for (Output& output : manifest.outputs) {
    if (output.name == "model") output.role = Role::kModel;
    if (output.name == "index" && manifest.is_of_devices()) output.role = Role::kIndex;
    if (output.name == "gpu" && !manifest.is_of_devices()) output.role = Role::kParent;
  }
}

void apply_conventions(Collection& collection, const Result& so_far) {
  for (Finding& finding : collection.findings) {
    if (finding.cause == finding.instance && finding.instance != kHostInstance)
      finding.absence = Absence::kGone;
  }
  for (Problem& problem : collection.problems) {
    find_device_named_in(problem, collection);
    for (const Collection& other : so_far.collections) find_device_named_in(problem, other);
  }
}

}  // namespace gpusonde
