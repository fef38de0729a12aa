// The flags that stand for settings, which several commands share.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "settings/tree.hpp"

namespace gpusonde::cli {

class SettingFlags {
 public:
  // Each adds a group of flags to a command's list. `general` goes last, so that --set wins.
  void add_target(std::vector<Flag>& flags);
  void add_login(std::vector<Flag>& flags);
  void add_watches(std::vector<Flag>& flags);
  void add_state(std::vector<Flag>& flags);
  void add_collectors(std::vector<Flag>& flags);
  void add_general(std::vector<Flag>& flags);

  // The configuration file's settings for the host, under those of the flags.
  SettingsTree tree() const;

  // A flag for one setting; the last value counts.
  Flag single(const std::string& names, std::string value, std::string help, std::string path);

  const SettingsTree& from_flags() const { return tree_; }
  const std::string& config_file() const { return config_file_; }

 private:
  Flag repeated(const std::string& names, std::string value, std::string help, std::string path);
  Flag fixed(const std::string& names, std::string help, std::string path, std::string value);

  SettingsTree tree_;
  std::string config_file_;
};

}  // namespace gpusonde::cli
