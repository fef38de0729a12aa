// What the commands that look at many hosts have in common.
#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/host_flags.hpp"
#include "cli/server_flags.hpp"
#include "engine/poller/file_states.hpp"
#include "engine/poller/poller.hpp"

#include "model/devices.hpp"
#include "output/views/holder_filter.hpp"
#include "output/views/style.hpp"

namespace gpusonde::cli {

class FleetCommand : public Command {
 public:
  std::vector<Flag> flags() final;
  void print_hints(const std::vector<std::string>& arguments) const final;

 protected:
  virtual std::vector<Flag> own_flags() = 0;
  virtual void choose_collectors(SettingsTree& tree) const;
  // Whether the view needs the records of that collector from a server.
  virtual bool needs_records(const Manifest& collector) const;
  // Whether it takes --user-name.
  virtual bool can_filter_by_user() const { return false; }

  // Reads the hosts, settings and keys.
  Poller& open(Poller::Options options);
  // Runs every host once, with a progress bar if that takes long, or asks the server. Ctrl-C ends
  // it early, and then this returns false.
  bool gather(Poller::Options options = {});

  // After gather(): waits, and gathers again. A server that is away for a while is waited for.
  bool gather_again(Seconds pause);

  bool has_server();
  // After gather(), in two halves. The first blocks, and any thread may call it.
  std::function<std::string()> question_for_server() const;
  void take_answer(const std::string& text);

  Results results() const;
  // Whether the hosts' states as nodes are in a server that is not asked.
  bool misses_node_states() { return !has_server() && hosts_.settings.config().scheduler; }
  // Of the first host. A server does not tell its node-name.
  std::string node_name() const {
    return poller_ ? poller_->host(0).settings->node_name() : served_.at(0).host;
  }
  // After gather(): the same with the alerts that come of comparing the hosts. A server has done
  // so.
  Results compared_results();
  // The server's silences that concern these hosts, in lines. Nothing without a server.
  std::string silences_text(const Results& results) const;
  Flag job_flag();
  const views::HolderFilter& filter() const { return filter_; }
  const std::string& user_name() const { return filter_.user; }  // Empty for all users.
  views::Style style() const;
  Engine& engine() const { return *engine_; }

 private:
  bool sweep();
  void start_asking_server();
  void draw_progress() const;

  HostFlags hosts_;
  ServerFlags server_;
  views::HolderFilter filter_;
  std::string colour_ = "auto";
  bool is_verbose_ = false;
  std::unique_ptr<Engine> engine_;
  FileStates states_{StateOwner::kViews};
  std::unique_ptr<Poller> poller_;
  std::vector<Result> served_;
  std::deque<Result> compared_;  // Only those to which that has added something.
  std::optional<std::set<std::string>> named_hosts_;  // With --server.
};

}  // namespace gpusonde::cli
