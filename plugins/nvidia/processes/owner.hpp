// Who a process belongs to, from the target's ps.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace nvidia::processes {

// Each is empty where it does not apply.
struct Owner {
  std::string_view user;
  std::optional<double> age_seconds;
  std::string job;
  std::string container;
  std::string pod;
};

// By process id, from lines of "PID AGE USER CGROUP". The user points into `ps_output`.
void add_owners(std::string_view ps_output, std::map<unsigned, Owner>& owners);

}  // namespace nvidia::processes
