// What a run gives. All text in here is one line of printable UTF-8.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared_value.hpp"
#include "base/time.hpp"
#include "model/alert.hpp"
#include "model/device.hpp"
#include "model/fact.hpp"
#include "model/problem.hpp"
#include "model/record.hpp"

namespace gpusonde {

struct Finding {
  std::string watch;
  std::string instance;
  Level level = Level::kOk;
  std::string message;
  std::string action;
  std::string cause;
  unsigned runs = 0;
  bool drains_host = false;
  Absence absence = Absence::kNone;
};

// What one collector saw in one run. A server holds a dozen for each host, so it is kept small.
struct Collection {
  const Manifest* manifest = nullptr;
  const std::vector<Watch>* watches = nullptr;  // As the probe's settings have them.
  SharedValue<Problem> failure;
  std::shared_ptr<RecordTable> table;  // Copies share it, so it is not changed once it is judged.
  std::vector<Record> records;
  std::vector<Finding> findings;
  Facts facts;
  // By instance, from any collector. Null unless a watch has overrides.
  std::shared_ptr<const std::map<std::string, std::string, std::less<>>> models;
  std::vector<Problem> problems;
  std::vector<std::string> notes;
  std::vector<std::string> doubted;  // The cards on which something was not checked, in order.
  // As its watches gave them, before any folding.
  std::vector<Alert> alerts;
  std::vector<Pending> pending;
  size_t input_hash = 0;  // Of all that its step depended on. Zero if the step did not tell.
  Time time;
  bool partial = false;  // An instance may exist although it has no record.
  bool has_minor_memo_change = false;
  bool finds_no_devices = false;  // The target has none of its vendor's.
  bool is_kept = false;           // It was not due, and is that of an earlier run.

  // As RecordTable::add(). An empty label or key stands for the id.
  void add_record(std::string_view id, std::string_view label, std::string_view key,
                  std::span<const CellView> outputs, bool has_rates = false);

  Outcome outcome() const { return failure ? failure->outcome : Outcome::kOk; }
  bool has_failed() const { return failure && failure->outcome != Outcome::kSkipped; }
  bool has_reason(Reason reason) const { return failure && failure->reason == reason; }
  // The host has nothing for it, and nobody is told that it did not run.
  bool is_moot() const { return outcome() == Outcome::kSkipped && has_reason(Reason::kNoDevices); }
  void doubt(const std::string& card);
  bool doubts(const std::string& card) const;
  std::string model_of(std::string_view instance) const;
};

// One that has nothing but its failure, if any.
Collection empty_collection(const Manifest* manifest, const std::vector<Watch>* watches,
                            SharedValue<Problem> failure = {});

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
  std::optional<Problem> login;  // Why it failed. Every collector has then failed likewise.
  std::string boot_id;
  std::shared_ptr<const void> plans;  // Keeps alive the watches that the collections point to.
  std::vector<Collection> collections;
  std::vector<Alert> alerts;  // The gravest first.
  std::vector<Pending> pending;
  std::vector<std::string> problems;  // With gpusonde's own state; the status is at least unknown.
  std::vector<std::string> notes;
  std::set<std::string, std::less<>> left_out;         // The cards that are not selected.
  std::set<std::string, std::less<>> partly_left_out;  // Those with such a partition.
  std::map<std::string, bool> ignore_matches;  // Whether each ignored name has a card, if known.
  std::vector<KnownDevice> unlisted;           // Seen in an earlier run, and not in this one.
  std::optional<std::vector<Device>> served_devices;  // As the server that sent it judged them.
  std::string out_of_service;   // The node's state and its reason, if a server keeps it out.
  bool is_only_tested = false;  // No fault keeps it out, but a test.
  std::map<std::string, std::string> pod_names;  // NAMESPACE/NAME by UID, if a server knows them.
  std::vector<Booking> bookings;

  bool was_reached() const { return !login; }
  // Why the host's devices could not be listed. Null if those of any vendor were.
  const Problem* failure() const;
  bool is_unreachable() const;

  void rename(const std::string& name);
  // Keeps the names for the holders of devices, and puts them into the alerts.
  void name_pods(const std::map<std::string, std::string>& names);
  void add_problem(std::string message);
  const Collection* find(std::string_view collector) const;
  Cell cell(std::string_view collector, std::string_view instance, std::string_view output) const;
};

using Results = std::vector<const Result*>;

// Why not all of it could be judged. Empty if every collector has done its work, or had none.
std::string trouble_in(const Result& result);

// False if the login has failed, or a collector of the cards, their links or their processes.
bool has_read_cards(const Result& result);

// Whether a program of the target's has hung, or was too slow for the run.
bool is_held_up(const Result& result);

// Null for an alert that is not of one of the result's collectors.
const Watch* watch_of(const Result& result, const Alert& alert);

// The rule that applies to one instance. `model` is empty if it is not known.
const Rule& rule_for(const Watch& watch, std::string_view instance, std::string_view model);
const Rule& rule_for(const Watch& watch, const Collection& collection, const Record& record);

}  // namespace gpusonde
