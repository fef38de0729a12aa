// Each card's links, with their states and error counts. Nothing is judged here.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "smi/links.hpp"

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
struct CardLinks {
  std::string uuid;
  std::optional<unsigned> index;
  std::string_view model;
  std::map<unsigned, Link> links;  // Empty if all are down, as if it had none.
  size_t working_links = 0;
  bool is_in_mig_mode = false;
  std::map<unsigned, std::string> ends;  // Each link's far address, if those were asked for.
  std::string flaw;                      // Why its links are not known.
  std::string count_flaw;                // Why not all of their errors are.

  bool has_counts() const;
};

// Whether a sentence says that there is no link, or none that is up.
bool says_no_links(std::string_view sentence);

std::vector<CardLinks> read_cards(const std::vector<smi::LinkSection>& sections);

}  // namespace nvidia::nvlink
