// The flags that stand for settings, which several commands share.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "config/config_file.hpp"
#include "config/host_list.hpp"
#include "engine/probe/engine.hpp"
#include "model/result.hpp"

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
  Flag runs_flag();

  // The configuration file's settings for the host, under those of the flags.
  SettingsTree tree() const;
  // The same for a host of a list, whose own settings go on top.
  SettingsTree tree_for(const ListedHost& host) const;
  // Throws UserError for a mistake in any probe of the file, whichever hosts that is for.
  void check_config(Engine& engine) const;

  // A flag for one setting; the last value counts.
  Flag single(const std::string& names, std::string value, std::string help, std::string path);

  const SettingsTree& from_flags() const { return tree_; }
  const ConfigFile& config() const { return config_; }
  // The note on an --ignore that matches nothing, or an empty one. The `ignore` of a configuration
  // file gets none, since it may be meant for hosts that this command does not look at.
  std::string ignore_note(const Results& results) const;
  // Whether any flag or file says how to log in or what to look at, which a server would ignore.
  bool shapes_probes() const;
  bool has_config() const { return !config_path_.empty(); }

  // Both throw UserError, and then keep the file that they had.
  void use_config(const std::string& path);
  void reread_config();
  // Removes the flags' settings that begin so, and gives them.
  SettingsTree take_flags(std::string_view prefix);

 private:
  SettingsTree layered(const std::string& host) const;
  Flag repeated(const std::string& names, std::string value, std::string help, std::string path);
  Flag fixed(const std::string& names, std::string help, std::string path, std::string value);

  SettingsTree tree_;
  ConfigFile config_;
  std::string config_path_;
};

}  // namespace gpusonde::cli
