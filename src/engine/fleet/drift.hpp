// Finds the hosts whose driver, VBIOS or settings are unlike those of their group.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/devices.hpp"
#include "model/traits.hpp"

namespace gpusonde::fleet {

class Drift {
 public:
  // Replaces what is known of the host. `label` is as "rack=a", or empty to group it by its models.
  void note(const std::string& host, const std::string& label, const std::vector<Device>& devices,
            Deadline now);
  // The host's differences in words, or nothing. Once `is_raised`, a difference counts even if
  // many hosts share it, so that an alert ends only when the host is like most.
  std::string find(const std::string& host, bool is_raised, Deadline now) const;
  // For a host that has not been read since the start, with the devices that are remembered of it.
  void await(const std::string& host, const std::string& label, const std::vector<Device>& devices);
  // Whether its groups are too small to compare it, and an awaited host belongs to one of them.
  bool lacks_peers(const std::string& host, const std::string& label,
                   const std::vector<Device>& devices) const;

 private:
  struct Group {
    const Trait* trait = nullptr;
    std::string name;
    std::map<std::string, size_t> hosts_by_value;
    size_t hosts = 0;
    std::string last_changed_host;
    Deadline last_change;
    std::optional<Deadline> last_roll_out;  // When a second host changed soon after another.
  };
  using Groups = std::map<std::string, Group>;
  struct Member {
    Groups::iterator group;
    std::map<std::string, size_t>::iterator value;
  };

  Member join(const Trait& trait, const std::string& name, const std::string& value);
  void leave(const Member& member);
  static void note_change(Group& group, const std::string& host, Deadline now);

  Groups groups_;
  std::unordered_map<std::string, std::vector<Member>> members_;
  std::map<std::string, std::set<std::string>> awaited_;  // By host: its label, or else its models.
};

}  // namespace gpusonde::fleet
