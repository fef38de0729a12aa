// Host names written with ranges, as Slurm, ClusterShell and Ansible write them.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gpusonde {

// Expands "gpu[001-200,250],r[1-2]n[01-04]-ib" in order. Brackets around an IPv6 address are kept.
// Throws UserError for a malformed range or more names than a list may hold.
std::vector<std::string> expand_hosts(std::string_view expression);
// The parts between its commas and spaces, not yet expanded. Throws UserError for too many.
std::vector<std::string_view> host_items(std::string_view expression);

// Names, ranges and patterns with * and ?, in any case.
class HostMatcher {
 public:
  // Throws as expand_hosts() does.
  explicit HostMatcher(std::string_view expression);

  bool matches(std::string_view host) const;
  // Those that are no patterns, in lower case.
  const std::set<std::string>& names() const { return names_; }

 private:
  std::set<std::string> names_;
  std::vector<std::string> patterns_;
};

struct HostSpec {
  std::string user;
  std::string host;
  uint16_t port = 0;
};

// "gpu1", "me@gpu1:2222", "::1" or "[::1]:2222". Throws UserError.
HostSpec parse_host_spec(std::string_view text);
bool is_host_name(std::string_view text);

// The reverse of expand_hosts: {"gpu01", "gpu02", "login"} gives "gpu[01-02],login".
std::string fold_hosts(const std::vector<std::string>& names);

}  // namespace gpusonde
