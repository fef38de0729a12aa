// The history's hours of use, reservation and capacity, and its counts of cards by state.
// Everything here throws StoreError.
#pragma once

#include <array>
#include <unordered_map>

#include "server/store/database.hpp"

namespace gpusonde::store {

// The result, with those of its devices that are listed, stands for that much time.
void add_hours(Database& history, const Result& result, const std::vector<Device>& listed,
               Seconds weight);

// In the order of the table's columns.
inline constexpr std::array kCountNames{"free", "busy",        "reserved",
                                        "sick", "quarantined", "unknown"};

class CardCounts {
 public:
  // The host counts so until its next result, or for `life`.
  void take(const Result& result, const std::vector<Device>& devices, Seconds life);
  void write(Database& history, Time now);

 private:
  struct Host {
    std::array<int64_t, kCountNames.size()> cards{};
    Deadline expires;
  };

  std::unordered_map<std::string, Host> hosts_;
};

}  // namespace gpusonde::store
