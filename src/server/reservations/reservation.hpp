// What a user has asked for, and what has been granted.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"

namespace gpusonde::reservations {

struct Wish {
  size_t count = 1;
  std::string model;  // A part of the name, in lower case.
  double min_memory_mib = 0;
  std::string host;               // Empty for any.
  std::vector<std::string> gpus;  // The very cards, or empty for any.
  bool is_shared = false;
};

struct Span {
  Time from;
  Time until;

  bool overlaps(const Span& other) const { return from < other.until && other.from < until; }
  bool contains(Time time) const { return from <= time && time < until; }
};

// A grant looks at every card of a fleet, and this spares it reading their ids. Two cards with one
// key would only stand in each other's way.
using CardKey = size_t;
inline CardKey key_of_card(const std::string& id) {
  return std::hash<std::string>()(id);
}

struct GrantedCard {
  std::string id;
  std::string model;
  std::optional<double> index;
  std::string selected_as = {};  // What stands for it in the selector. Empty if its id does.
  std::string partition = {};    // As a PoolCard's.

  bool operator==(const GrantedCard&) const = default;
};

struct Placement {
  std::string host;
  std::string destination;  // For ssh.
  std::string selector;     // The environment variable that gives the cards to a job.
  std::vector<GrantedCard> cards;
};

enum class State { kWaiting, kBooked, kActive };

struct Reservation {
  std::string id;
  std::string user;
  std::string by;  // Who made it.
  std::string comment;
  Wish wish;
  Time created;
  std::chrono::seconds duration{};  // As it was asked for.
  std::chrono::seconds lease{};     // Unless it is zero, a client has to renew it that often.
  bool is_open_ended = false;       // Each renewal extends it, as far as that can be.
  // The queue is in the order of rounds, and has one request of each user in a round.
  uint64_t round = 0;
  uint64_t number = 0;

  State state = State::kWaiting;
  // While it waits, these are held for it, if there are any, so that later requests cannot starve
  // it.
  Span span;
  Placement place;

  std::string problem;              // With its cards.
  std::set<std::string> intruders;  // The other users who have processes on them.
  bool is_warned = false;           // That it is unused.

  // Not stored.
  size_t position = 0;  // In the queue, from 1.
  std::string awaited;
  Deadline lease_ends;
  std::optional<Time> doubted_since;
  std::optional<Time> last_seen_unused;
  Seconds unused{};
};

// A request that is in order, and cannot be met.
class Unmet : public UserError {
 public:
  using UserError::UserError;

  std::optional<Time> earliest;
  bool can_wait = false;
};

}  // namespace gpusonde::reservations
