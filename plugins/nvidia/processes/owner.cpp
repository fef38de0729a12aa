#include "processes/owner.hpp"

#include <algorithm>

#include "plugin.hpp"
#include "smi/login.hpp"

namespace nvidia::processes {
namespace {

// The innermost id of 64 hex digits, in its usual short form.
std::string container_in(std::string_view cgroup) {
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
std::string pod_in(std::string_view cgroup) {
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

}  // namespace

void add_owners(std::string_view ps_output, std::map<unsigned, Owner>& owners) {
  while (!ps_output.empty()) {
    std::string_view line = take_until(ps_output, '\n');
    const auto pid = parse<unsigned>(take_word(line));
    const auto age = parse<unsigned>(take_word(line));
    const std::string_view user = take_word(line);
    if (!pid || user.empty()) continue;
    // ps gives a process that has only just started an age of over a century.
    const bool is_age = age && *age < 2'000'000'000;
    owners[*pid] = {user, is_age ? std::optional<double>(*age) : std::nullopt, smi::job_in(line),
                    container_in(line), pod_in(line)};
  }
}

}  // namespace nvidia::processes
