// The flags that name many hosts, and each host's settings from all sources.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/setting_flags.hpp"
#include "config/host_list.hpp"

namespace gpusonde::cli {

class HostFlags {
 public:
  // The command's own flags go after the hosts, and before the settings.
  std::vector<Flag> around(std::vector<Flag> own);

  bool names_any() const;
  bool reads_standard_input() const;
  // Those that are named, or else those of the configuration, or of a standard input that is no
  // terminal. Files are read again each time. Throws UserError if there are none.
  HostList hosts();

  SettingFlags settings;

 private:
  bool is_one_machine() const;
  void add_standard_input(HostList& list);

  std::vector<std::string> arguments_;
  std::vector<std::string> files_;
  std::optional<std::string> standard_input_;
};

}  // namespace gpusonde::cli
