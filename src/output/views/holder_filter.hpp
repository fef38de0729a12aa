// For --user-name and --job: the cards that one user or job holds.
#pragma once

#include <string>
#include <vector>

#include "model/devices.hpp"

namespace gpusonde::views {

// A hidden process may be anyone's.
inline bool may_be_user(const std::string& owner, const std::string& user) {
  return owner == user || owner == "?";
}

// False if the host, or a collector of processes, has failed.
bool are_processes_known(const Result& result);

struct HolderFilter {
  std::string user;  // Each is empty for any.
  std::string job = {};

  bool is_set() const { return !user.empty() || !job.empty(); }
  // Keeps the cards that the user has reserved, those that may have such a process, and those that
  // may have had one when they were lost.
  void keep_cards(std::vector<Device>& cards) const;
  // Copies that have only those cards. A host with none is left out, unless its processes are not
  // known. A host keeps its status and all its alerts, since another card's fault may end a job.
  std::vector<Result> narrowed(const Results& results) const;
  // Lines that say if nothing of the user or job is among those, and why others are.
  std::string remarks_on(const std::vector<Result>& narrowed) const;
  std::string holds_nothing_line() const;
};

}  // namespace gpusonde::views
