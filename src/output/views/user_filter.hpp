// For --user-name: the cards that one user holds.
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

// Keeps those that the user has reserved, or on which the user may have a process, or may have had
// one when the card was lost.
void keep_cards_of(const std::string& user, std::vector<Device>& cards);

// Copies that have only the user's cards. A host with none is left out, unless its processes are
// not known. A host keeps its status and all its alerts, since another card's fault may end a job.
std::vector<Result> narrowed_to_user(const Results& results, const std::string& user);

std::string holds_nothing_line(const std::string& user);

}  // namespace gpusonde::views
