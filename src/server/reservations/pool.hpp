// The cards that could be reserved, as their hosts' last runs saw them.
#pragma once

#include <map>
#include <unordered_map>

#include "model/host_view.hpp"
#include "server/reservations/reservation.hpp"

namespace gpusonde::reservations {

// What every grant reads comes first, so that it shares a line of the processor's cache.
struct PoolCard {
  CardKey key = 0;
  bool is_well = false;
  bool shows_users = false;  // If not, it may have more than `users`.
  bool takes_one_process = false;
  bool is_one_per_job = false;
  std::vector<std::string> users;  // Of its processes; "?" for hidden ones.
  uint64_t links = 0;              // A bit for the index of each card that it has a fast link to.
  std::optional<double> memory_mib;

  double free_memory_mib = 0;
  std::optional<double> index;
  std::string id;
  std::string model;
  std::string lower_model;
  std::string selector;
  std::string selected_as;
  std::string partition;  // "1.2", for one that is. It then has no index.
  bool has_partitions = false;
  std::string sickness;  // The watch of its alert, if it is sick.
};

struct PoolHost {
  std::string name;
  std::string destination;
  std::vector<PoolCard> cards;
  bool is_heard = false;  // A run has ended since the start.
  bool is_withheld = false;
  bool is_only_tested = false;  // That is all that withholds it.
  std::string doubt;            // Why its cards are not known to be well, if that holds for all.
  Time seen;
  Deadline expires;
  Seconds life{};
  Seconds patience{};  // How long its cards may be in doubt before their owners are told.

  static PoolHost of(const HostView& view, Seconds patience);
  const PoolCard* find(const std::string& id) const;
};

class Pool {
 public:
  const PoolHost& put(PoolHost host);
  // Doubts the cards of the hosts whose results have grown too old.
  void expire(Deadline now);

  const PoolHost* find(const std::string& name) const;
  const std::map<std::string, PoolHost>& hosts() const { return hosts_; }
  // A card may be seen under several names of its host, and has to be well under each.
  bool is_well(const PoolCard& card) const {
    return card.is_well && (distrusted_.empty() || !distrusted_.contains(card.key));
  }

 private:
  std::map<std::string, PoolHost> hosts_;
  std::unordered_multimap<CardKey, std::string> distrusted_;  // The hosts, by the card.
};

}  // namespace gpusonde::reservations
