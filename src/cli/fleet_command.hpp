// What the commands that look at many hosts have in common.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/setting_flags.hpp"
#include "fleet/fleet.hpp"
#include "fleet/host_list.hpp"
#include "views/cards.hpp"
#include "views/style.hpp"

namespace gpusonde::cli {

class FleetCommand : public Command {
 public:
  std::vector<Flag> flags() final;

 protected:
  virtual std::vector<Flag> own_flags() = 0;
  virtual void choose_collectors(SettingsTree& tree) const;

  // Reads the hosts, settings and keys.
  Fleet& open(bool keeps_connections);
  // Runs every host once, with a progress bar if that takes long. Ctrl-C ends it early, and then
  // this returns false.
  bool sweep();

  views::Results results() const;
  views::Style style() const;
  Engine& engine() { return *engine_; }

 private:
  HostList listed_hosts() const;
  ProbeSettings settings_of(const ListedHost& host);
  void draw_progress() const;

  SettingFlags settings_;
  std::vector<std::string> host_arguments_;
  std::vector<std::string> host_files_;
  std::string colour_ = "auto";
  bool is_verbose_ = false;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Fleet> fleet_;
};

}  // namespace gpusonde::cli
