// A host's place in its life: in service, or out of it and why.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/test_report.hpp"

namespace gpusonde::nodes {

enum class NodeState { kInService, kQuarantined, kTesting, kNeedsRepair };
inline constexpr std::array<std::string_view, 4> kNodeStateNames{"in-service", "quarantined",
                                                                 "testing", "needs-repair"};
inline std::string_view name_of(NodeState state) {
  return kNodeStateNames.at(static_cast<size_t>(state));
}

inline constexpr const char* kByServer = "gpusonde";

struct Step {
  int64_t number = 0;  // Of the node's steps.
  Time time;
  std::string name;
  NodeState state = NodeState::kInService;  // After it.
  std::string by;
  std::string why;

  bool operator==(const Step&) const = default;
};

// Which pods a fault calls for evicting.
struct Eviction {
  bool is_of_all = false;
  std::set<std::string> pods;  // By UID.
  Time spares_after = {};      // A pod that was made after the cordon is someone's means of repair.

  bool operator==(const Eviction&) const = default;
};

// All of it is stored.
struct Node {
  NodeState state = NodeState::kInService;
  Time since;
  std::string by;
  std::string reason;
  bool is_held = false;         // By a person, so it is not retested unasked.
  bool is_routine = false;      // It is tested without having been taken out.
  bool is_test_wanted = false;  // By a person, of a node in service.
  bool is_unproved = false;     // Its last test neither passed nor condemned it.
  std::string owed_repair;  // The routine test that it has failed, while the breaker keeps it in.
  std::vector<Time> quarantines;       // Those of the last week that alerts caused.
  std::set<std::string> failed_tests;  // Only a pass of each, or a person, puts it back.
  Eviction eviction;

  bool may_be_drained = false;  // Stored before the scheduler is asked, and until it has resumed.
  bool is_drained = false;      // As the scheduler has confirmed.
  std::string drained_in;       // The kind of scheduler and the node's name there.

  Time tested;
  Time paired;
  Time retry_at;
  std::optional<HostReport> report;  // Of the last test.
  std::vector<Step> steps;           // The last few.

  bool is_out() const { return state != NodeState::kInService && !is_routine; }
  int64_t step_count() const { return steps.empty() ? 0 : steps.back().number; }
  void add_step(Time now, std::string name, std::string by_whom, std::string why);
};

// What the last run tells of a host.
struct Health {
  bool is_known = false;   // A run has ended since the start.
  bool is_judged = false;  // Whole, and lately.
  std::string fault;       // The gravest alert that quarantines. A stale one does not.
  std::string alert;       // The watch of one that stands, stale or not.
  Eviction eviction;
  std::string use;           // Who holds a card.
  bool is_reserved = false;  // A card is, or will be within the hour.

  bool has_fault() const { return !alert.empty(); }
  void expire() {
    is_judged = false;
    fault.clear();
    use.clear();
    eviction = Eviction();
  }
};

// What the scheduler says of a node.
struct Standing {
  enum class Mark { kNone, kOurs, kForeign };

  Mark mark = Mark::kNone;  // Who has taken it out.
  std::string foreign_reason;
  size_t jobs = 0;
};

}  // namespace gpusonde::nodes
