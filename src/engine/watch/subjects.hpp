// Tells what the instance of a finding or a breach is, from all that a run and the state know.
#pragma once

#include <map>
#include <optional>

#include "model/result.hpp"

namespace gpusonde {

class SubjectFinder {
 public:
  // The records and findings of both must stay where they are.
  SubjectFinder(const Result& result, const std::vector<KnownDevice>& remembered)
      : result_(result), remembered_(remembered) {}

  Subject find(const Collection& source, std::string_view instance, Absence absence);

 private:
  void gather();

  const Result& result_;
  const std::vector<KnownDevice>& remembered_;
  // Most runs raise nothing, so these are filled only when they are first needed.
  bool has_gathered_ = false;
  std::map<std::string_view, Subject> devices_;
  std::map<std::pair<const Manifest*, std::string_view>, const Record*> records_;
};

}  // namespace gpusonde
