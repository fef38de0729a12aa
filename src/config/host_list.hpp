// The hosts that a command is for, from arguments, files and inventories.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_range.hpp"
#include "config/tree.hpp"

namespace gpusonde {

struct ListedHost {
  std::string name;
  SettingsTree settings;  // Its own user, port and so on, which win over the flags.
};

// Keeps the order, and drops a host that is listed twice. Everything here throws UserError.
class HostList {
 public:
  // Names, ranges and USER@HOST:PORT, separated by commas or spaces.
  void add_expression(std::string_view expression, const std::string& origin);
  // Such expressions with # comments, a table, or the output of `ansible-inventory --list`.
  void add_file(std::string_view text, const std::string& name);
  void add_path(const std::string& path);
  void add(ListedHost host);

  const std::vector<ListedHost>& hosts() const { return hosts_; }

 private:
  std::vector<ListedHost> hosts_;
  std::set<std::string> keys_;
  size_t namings_ = 0;
};

// For a probe's hosts-file. A relative path starts at the folder of the configuration file.
std::vector<ListedHost> read_hosts_files(const Setting& paths, const std::string& config_path);

std::vector<ListedHost> read_ansible_inventory(std::string_view text, const std::string& name);

}  // namespace gpusonde
