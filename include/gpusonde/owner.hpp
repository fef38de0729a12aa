// For C++ collectors: who a process belongs to, from the target's ps.
#pragma once

#include <gpusonde/collector.hpp>
#include <gpusonde/scan.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gpusonde::plugin {

// The words of a template whose reply add_owners() reads. It takes one of pid_lists().
inline constexpr const char* kOwnerWords =
    "ps -ww -o pid= -o etimes= -o user:64= -o cgroup= -p {fields}";
inline constexpr size_t kLongestPidList = 3500;

// Each is empty where it does not apply.
struct Owner {
  std::string_view user;
  std::optional<double> age_seconds;
  std::string job;
  std::string container;
  std::string pod;
};

// Lists for ps, each short enough for one argument.
inline std::vector<std::string> pid_lists(const std::set<unsigned>& pids) {
  std::vector<std::string> lists;
  for (const unsigned pid : pids) {
    if (pid == 0 || pid > 1U << 22U) continue;  // ps refuses a list with such a one.
    if (lists.empty() || lists.back().size() > kLongestPidList) lists.emplace_back();
    lists.back() += (lists.back().empty() ? "" : ",") + std::to_string(pid);
  }
  return lists;
}

// The Slurm job that a cgroup belongs to, by its number or its SLUID. Empty if there is none.
// ".../slurm/uid_1000/job_812/step_0", ".../slurmstepd.scope/job_812/...", or from Slurm 26.05 on
// ".../slurmstepd.scope/s5K1KKYAYG5D00/..."
inline std::string job_in(std::string_view cgroup) {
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

// The innermost id of 64 hex digits, in its usual short form.
inline std::string container_in(std::string_view cgroup) {
  const auto is_hex = [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); };
  std::string container;
  while (cgroup.size() >= 64) {
    const auto length = static_cast<size_t>(std::find_if_not(cgroup.begin(), cgroup.end(), is_hex) -
                                            cgroup.begin());
    if (length == 64) container = cgroup.substr(0, 12);
    cgroup.remove_prefix(std::min(length + 1, cgroup.size()));
  }
  return container;
}

// "pod" and a UID, in which systemd writes "_" for "-". A static pod's has no dashes.
inline std::string pod_in(std::string_view cgroup) {
  std::string pod;
  for (size_t at = cgroup.find("pod"); at != std::string_view::npos;
       at = cgroup.find("pod", at + 1)) {
    const std::string_view rest = cgroup.substr(at + 3, 40);
    const std::string_view uid = rest.substr(0, rest.find_first_not_of("0123456789abcdef-_"));
    if (uid.size() == 36 || uid.size() == 32) pod = uid;
  }
  std::replace(pod.begin(), pod.end(), '_', '-');
  return pod;
}

// By process id, from lines of "PID AGE USER CGROUP". The user points into `ps_output`.
inline void add_owners(std::string_view ps_output, std::map<unsigned, Owner>& owners) {
  while (!ps_output.empty()) {
    std::string_view line = take_until(ps_output, '\n');
    const auto pid = parse<unsigned>(take_word(line));
    const auto age = parse<unsigned>(take_word(line));
    const std::string_view user = take_word(line);
    if (!pid || user.empty()) continue;
    // ps gives a process that has only just started an age of over a century.
    const bool is_age = age && *age < 2'000'000'000;
    owners[*pid] = {user, is_age ? std::optional<double>(*age) : std::nullopt, job_in(line),
                    container_in(line), pod_in(line)};
  }
}

// Lets every alert on the device say whom it affects.
inline void tell_of_use(const Step& step, const std::string& device, const Owner& owner) {
  step.fact(device, GPUSONDE_FACT_USE, "jobs", "job", owner.job);
  step.fact(device, GPUSONDE_FACT_USE, "pods", "pod", owner.pod);
  if (owner.pod.empty()) step.fact(device, GPUSONDE_FACT_USE, "users", "user", owner.user);
}

}  // namespace gpusonde::plugin
