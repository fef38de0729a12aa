// The replies to `nvlink -s` and `nvlink -e`, taken apart. Nothing is judged here.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nvidia::nvlink {

enum Counter : size_t { kReplay, kRecovery, kCrc, kReceive, kCounterCount };

inline constexpr std::array<const char*, kCounterCount> kCounterNames{
    "replay-errors", "recovery-errors", "crc-errors", "receive-errors"};

struct Link {
  enum class State { kUnreadable, kDown, kUp, kAsleep };

  State state = State::kUnreadable;
  std::optional<double> speed_gb_per_second;
  std::array<std::optional<double>, kCounterCount> errors;

  bool works() const { return state >= State::kUp; }
};

// Its text points into the reply.
struct Card {
  std::string uuid;
  std::optional<unsigned> index;
  std::string_view model;
  std::map<unsigned, Link> links;  // Empty if all are down, as if it had none.
  bool is_in_mig_mode = false;
  std::string flaw;  // Why its links are not known.

  size_t working_links() const;
};

std::vector<Card> read_states(std::string_view text);
void add_counters(std::string_view text, std::vector<Card>& cards);

}  // namespace nvidia::nvlink
