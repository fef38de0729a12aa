// A probe with the real plugins and watches, on a target whose every reply the test decides.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "engine/probe/engine.hpp"
#include "support/samples.hpp"

namespace gpusonde::test {

using Strings = std::vector<std::string>;

inline Reply printed(std::string out, int exit_code = 0, std::string err = "") {
  return {Reply::Status::kDone, exit_code, std::move(out), std::move(err)};
}

class ScriptedHost {
 public:
  using MakeTransport = std::function<std::unique_ptr<Transport>(EventLoop&, const ProbeSettings&)>;

  // Settings as PATH=VALUE. The collector is `gpus` unless they name others. With `behind`, that
  // answers what `replies` does not.
  explicit ScriptedHost(const Strings& settings = {}, MakeTransport behind = nullptr);

  // Keeps the state.
  void configure(const Strings& settings);

  Result run();
  Result run(const Reply& query_reply);
  Result run(const std::string& query_output) { return run(printed(query_output)); }
  void reboot(double uptime_seconds);
  bool forget(const std::string& instance);

  // By request line, or else by template id. Others go to `answer`.
  std::map<std::string, Reply> replies{{"nvidia.help", printed(kNewHelp)}};
  std::function<Reply(const Request&)> answer = [](const Request&) { return printed("", 1); };
  Greeting greeting{Time(std::chrono::days(20000)), "boot-1", 86400, {}};
  Strings asked;  // In the last run, as are the next two.
  size_t round_trips = 0;
  size_t bytes = 0;
  ProbeState state;
  std::shared_ptr<const Result> last;  // For the collectors that are not due.
  bool has_dead_connection = false;    // The next exchange finds that out.

 private:
  MakeTransport behind_;
  Engine engine_{SettingsTree()};
  std::vector<std::unique_ptr<Probe>> probes_;  // Results point into the earlier ones.
};

// Each as "WATCH INSTANCE LEVEL", followed by " stale" or " folded" if it is.
Strings alerts_of(const Result& result);
// As "failed/hung" or "ok".
std::string outcome_of(const Result& result);
Cell cell_of(const Result& result, size_t record, const std::string& output);
std::vector<Cell> cells_of(const Record& record);
Strings problems_of(const Collection& collection);

}  // namespace gpusonde::test
