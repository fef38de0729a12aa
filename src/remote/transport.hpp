// The seam to a target: requests in, replies out, by a deadline.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/manifest.hpp"
#include "model/result.hpp"

namespace gpusonde {

struct Request {
  const Template* pattern = nullptr;
  std::string arguments;  // Separated by spaces, and valid for the template.
  // As the GPUSONDE_ASK_ flags of these names.
  bool is_brief = false;
  bool needs_quick_host = false;
  bool is_routine = true;  // Its time tells how long the next run's requests may take.

  bool operator==(const Request&) const = default;
};

struct Reply {
  enum class Status { kDone, kHung, kRefused, kTooLong, kNotRun };

  Status status = Status::kNotRun;
  int exit_code = 0;
  std::string out;
  std::string err;  // Unless it is done, why not.

  bool operator==(const Reply&) const = default;
};

// A process that an earlier run had to leave behind on the target.
struct StuckProcess {
  int64_t id = 0;
  std::string boot_id;
  double found_at_uptime = 0;  // One that started later only has the same id.
  double due_at_uptime = 0;    // Until then it may only be slow.

  bool operator==(const StuckProcess&) const = default;
};

// By hang domain.
using StuckProcesses = std::map<std::string, StuckProcess>;

// How long the programs that may hang took in one run. Zero if none came to its end.
struct Pace {
  Seconds quickest{};
  Seconds slowest{};
};

// The boot id of a target that does not tell, as the runner gives it.
inline constexpr const char* kUnknownBoot = "-";

struct Greeting {
  Time time;
  std::string boot_id;
  double uptime_seconds = -1;
  std::optional<Problem> failure;
};

struct Answers {
  std::vector<Reply> replies;      // One for each request.
  std::optional<Problem> failure;  // Why some were not run.
  bool may_retry = false;          // The kept connection was dead, so a new run may do better.
};

// A callback is never called from within the call that was given it, nor after the transport is
// destroyed, which it must not do itself.
class Transport {
 public:
  virtual ~Transport() = default;

  // Starts a run, on the connection of the last one if that is still there.
  virtual void begin(Deadline deadline, StuckProcesses stuck,
                     std::function<void(Greeting)> done) = 0;
  // One round trip. At most one of the requests may hang.
  virtual void exchange(std::vector<Request> requests, std::function<void(Answers)> done) = 0;
  // Ends a run without its callback, and drops the connection.
  virtual void cancel() = 0;
  // Whether the next run needs no login.
  virtual bool is_connected() const { return true; }
  // Only between runs.
  virtual void disconnect() {}
  // The connection will be kept for many runs, so the memory that it holds matters.
  virtual void expect_many_runs() {}
  // What the next run must be told.
  virtual StuckProcesses stuck() const { return {}; }
  // Of the last run. Before begin(), expect() takes its `slowest` back.
  virtual Pace pace() const { return {}; }
  virtual void expect(Seconds /*slowest*/) {}
};

}  // namespace gpusonde
