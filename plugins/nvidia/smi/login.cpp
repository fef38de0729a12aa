#include "smi/login.hpp"

#include "smi/templates.hpp"

namespace nvidia::smi {

// ".../slurm/uid_1000/job_812/step_0", ".../slurmstepd.scope/job_812/...", or from Slurm 26.05 on
// ".../slurmstepd.scope/s5K1KKYAYG5D00/..."
std::string job_in(std::string_view cgroup) {
  if (!contains(cgroup, "slurm")) return {};
  constexpr size_t kLongestNumber = 20;
  const std::string_view number = after(cgroup, "/job_").substr(0, kLongestNumber);
  if (!number.empty()) return std::string(number.substr(0, number.find_first_not_of("0123456789")));

  constexpr size_t kSluidLength = 14;
  std::string_view name = after(cgroup, "slurmstepd.scope/");
  name = name.substr(0, name.find_first_of("/,\n"));
  const bool is_sluid =
      name.size() == kSluidLength && name.starts_with('s') &&
      name.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", 1) == std::string_view::npos;
  return is_sluid ? std::string(name) : "";
}

Daemons read_daemons(const Reply& reply) {
  Daemons daemons;
  const bool is_whole = is_whole_reading(reply);
  daemons.sees_other_users = is_whole && contains(reply.out, "/proc/1/comm:");
  daemons.sees_whole_host = is_whole && contains(reply.out, "/proc/2/comm:kthreadd");
  daemons.has_fabric_manager = contains(reply.out, "/comm:nv-fabricmanage");
  return daemons;
}

}  // namespace nvidia::smi
