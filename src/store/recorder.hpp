// Turns results into rows of the history. Everything here throws StoreError.
#pragma once

#include <map>
#include <string>

#include "store/database.hpp"

namespace gpusonde::store {

struct Event {
  Time time;
  std::string host;
  std::string instance;
  std::string kind;  // alert, xid or inventory
  std::string name;
  std::string level;
  std::string message;
  std::string once;  // Unless it is empty, an event with the same is not added again.
};

void add_event(Database& history, const Event& event);

class Recorder {
 public:
  explicit Recorder(Database& history) : history_(history) {}

  // The result stands for that much time, in usage and energy.
  void add(const Result& result, Seconds weight);
  // After a transaction has failed.
  void drop_cache() { cards_.clear(); }

 private:
  struct KnownCard {
    int64_t id = 0;
    std::string details;
    bool is_present = false;
  };
  using KnownCards = std::map<std::string, KnownCard>;

  KnownCards& cards_of_host(const std::string& host);
  int64_t note_card(const Result& result, const Record& record);
  void note_absences(const Result& result);

  Database& history_;
  std::map<std::string, KnownCards> cards_;
};

}  // namespace gpusonde::store
