// Runs every host again and again, on connections that are kept.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "fleet/admission.hpp"
#include "probe/engine.hpp"

namespace gpusonde {

class Schedule {
 public:
  struct Run {
    const ProbeSettings& settings;
    std::shared_ptr<const Result> result;
    std::shared_ptr<const ProbeState> changed_state;  // Null if it is as it was.
    uint64_t skipped;                                 // Since the host's last run.
  };
  struct Host {
    std::string name;
    const ProbeSettings* settings;
  };

  explicit Schedule(Engine& engine);
  ~Schedule();

  // Makes these the hosts. One whose login is unchanged keeps its connection. `probes` are as
  // Engine::compile_own() gives them. Throws UserError, and has then changed nothing.
  void apply(std::vector<ProbeSettings> probes,
             const std::function<ProbeState(const std::string& host)>& stored_state);
  std::vector<Host> hosts() const;

  // Gives the watches whose alerts it ends, or nothing if the host or instance is not known.
  std::optional<std::vector<std::string>> forget(const std::string& host,
                                                 const std::string& instance);

  std::function<void(const Run&)> on_run = [](const Run&) {};

 private:
  struct Member;

  void await_slot(Member& member);
  void on_slot(Member& member, Deadline due);
  void start(Member& member);
  void finish(Member& member, Result result);
  void take_over(Member& member);
  double chance() { return std::uniform_real_distribution<>()(random_); }

  Engine& engine_;
  std::optional<Admission> admission_;
  std::map<std::string, std::unique_ptr<Member>> members_;
  std::vector<Member*> order_;
  std::minstd_rand random_{std::random_device()()};
};

}  // namespace gpusonde
