// Turns results into rows of the history. Everything here throws StoreError.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "model/event.hpp"
#include "server/store/accounts.hpp"

namespace gpusonde::store {

void add_event(Database& history, const Event& event);

class HistoryRecorder {
 public:
  explicit HistoryRecorder(Database& history) : history_(history) {}

  // `devices` are devices_of(result). The result stands for `weight` in usage and energy, and is
  // fresh for `life`.
  void add(const Result& result, std::vector<Device> devices, Seconds weight, Seconds life);
  void add_counts(Time now) { counts_.write(history_, now); }
  // After a transaction has failed.
  void drop_cache() { cards_.clear(); }

 private:
  struct KnownCard {
    int64_t id = 0;
    bool is_present = false;
    size_t names_hash = 0;  // Of the device that the details were last compared with.
  };
  using KnownCards = std::map<std::string, KnownCard>;

  KnownCards& cards_of_host(const std::string& host);
  int64_t note_card(const Result& result, const Device& device);
  void note_absences(const Result& result, const std::vector<Device>& listed);

  Database& history_;
  CardCounts counts_;
  std::unordered_map<std::string, KnownCards> cards_;
};

}  // namespace gpusonde::store
