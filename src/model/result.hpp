// What a run gives. All text in here is one line of printable UTF-8.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "model/level.hpp"
#include "model/manifest.hpp"
#include "model/time.hpp"

namespace gpusonde {

inline constexpr std::string_view kHostInstance = "host";

struct Absent {
  bool operator==(const Absent&) const = default;
};
struct Unreadable {
  bool operator==(const Unreadable&) const = default;
};
using Cell = std::variant<Absent, Unreadable, double, std::string>;

bool has_value(const Cell& cell);
// "85 °C"; empty for a cell without a value.
std::string format_cell(const Cell& cell, std::string_view unit = {});

struct Record {
  std::string instance;
  std::string label;
  std::string key;
  std::vector<Cell> cells;       // In the order of the manifest's outputs.
  std::vector<Cell> rates = {};  // Likewise, or empty if none were derived.

  const Cell& column(size_t index) const;

  // "GPU 3 (GPU-5e4c0d3a-...)"
  std::string full_name() const;
};

enum class Outcome { kOk, kMisconfigured, kUnreachable, kFailed, kSkipped };

std::string_view name_of(Outcome outcome);
std::optional<Outcome> outcome_named(std::string_view name);

struct Failure {
  Outcome outcome = Outcome::kFailed;
  std::string reason;
  std::string message;
  bool was_shed = false;  // The server hung up in the handshake, as a busy sshd does.

  bool operator==(const Failure&) const = default;
};

struct Finding {
  std::string watch;
  std::string instance;
  Level level = Level::kOk;
  std::string message;
  std::string action;
  std::string cause;
  unsigned runs = 0;
  bool drains_host = false;
};

// Something that every alert on the instance should tell.
struct Fact {
  std::string instance;
  bool is_use = false;  // A job on it, say. Otherwise another name of it.
  std::string name;
  std::string label;
  std::string value;
};

struct AlertName {
  std::string collector;
  std::string watch;
  std::string instance;

  bool operator==(const AlertName&) const = default;
  bool operator<(const AlertName& other) const {
    return std::tie(watch, instance) < std::tie(other.watch, other.instance);
  }
};

struct Alert {
  AlertName name;
  Level level = Level::kOk;
  Cell value;
  Time since;
  bool stale = false;
  std::string message;
  std::string action;
  std::string cause;
  bool drains_host = false;  // Its action is to drain or reboot the whole host.
  std::optional<AlertName> caused_by;
  // By the name of the fact.
  std::map<std::string, std::vector<std::string>> identity;
  std::map<std::string, std::vector<std::string>> affects;

  // Whether its card is lost or has vanished.
  bool is_of_gone_card() const { return cause == name.instance && cause != kHostInstance; }
  bool is_of_card() const { return is_of_gone_card() || name.instance.starts_with("GPU-"); }
};

// A breach that has not yet lasted its runs.
struct Pending {
  AlertName name;
  Level level = Level::kOk;
  Cell value;
  unsigned run = 0;
  unsigned runs = 0;
  std::string message;
};

// What one collector saw in one run.
struct Collection {
  const Manifest* manifest = nullptr;
  const std::vector<Watch>* watches = nullptr;  // As the probe's settings have them.
  std::optional<Failure> failure;
  std::vector<Record> records;
  std::vector<Finding> findings;
  std::vector<Fact> facts;
  // By instance, from any collector. Only if a watch has overrides.
  std::map<std::string, std::string, std::less<>> models;
  std::vector<std::string> problems;
  std::vector<std::string> notes;
  bool partial = false;                        // An instance may exist although it has no record.
  std::set<std::string, std::less<>> doubted;  // The cards on which something was not checked.
  // As its watches gave them, before any folding.
  std::vector<Alert> alerts;
  std::vector<Pending> pending;
  Time time;
  bool is_kept = false;  // It was not due, and is that of an earlier run.

  Outcome outcome() const { return failure ? failure->outcome : Outcome::kOk; }
  const Cell& cell(const Record& record, std::string_view output) const;
  std::string model_of(std::string_view instance) const;
};

// Which cards a result tells of, by index or as names_instance() takes them.
struct Selection {
  std::vector<std::string> only;  // Empty for all.
  std::vector<std::string> ignored;
};

struct Result {
  std::string host;
  std::string via;          // The jump host, if any.
  std::string destination;  // What `ssh` needs in place of the host's name, if anything.
  std::map<std::string, std::string> labels;
  Time time;
  Seconds duration{};
  Level status = Level::kUnknown;
  bool was_reached = false;  // Whether the login worked.
  std::string boot_id;
  std::shared_ptr<const void> plans;  // Keeps alive the watches that the collections point to.
  std::vector<Collection> collections;
  std::vector<Alert> alerts;  // The gravest first.
  std::vector<Pending> pending;
  std::vector<std::string> problems;  // With gpusonde's own state; the status is at least unknown.
  std::vector<std::string> notes;
  std::set<std::string, std::less<>> left_out;  // The cards that are not selected.

  void add_problem(std::string message);
  const Collection* find(std::string_view collector) const;
  const Cell& cell(std::string_view collector, std::string_view instance,
                   std::string_view output) const;
};

// Why not all of it could be judged. Empty if every collector has done its work, or had none.
std::string trouble_in(const Result& result);

// Whether what a user typed is an index, and not a part of a UUID.
bool is_card_index(std::string_view typed);

// Whether what a user typed names the instance: whole, as a pattern, or by 8 or more of its
// characters in a row, such as the short form of a UUID.
bool names_instance(std::string_view typed, std::string_view instance);

// The rule that applies to one instance. `model` is empty if it is not known.
const Rule& rule_for(const Watch& watch, std::string_view instance, std::string_view model);
const Rule& rule_for(const Watch& watch, const Collection& collection, const Record& record);

}  // namespace gpusonde
