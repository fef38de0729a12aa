// The cards that `gpus` remembers of a target. The memo has the entries "query" and "cards".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plugin.hpp"

namespace nvidia::gpus {

inline constexpr unsigned kMemoVersion = 2;

// Its text points into the memo's entries or a reply.
struct KnownCard {
  std::string_view uuid;
  unsigned index = 0;
  bool had_readings = false;  // It once served temperature, power and memory together.
  bool was_absent = false;    // In the last run that had rows, with no fault to its name.
  std::string_view model;

  bool operator==(const KnownCard&) const = default;
};

// Of any version.
Entries read_memo(const Step& step);

std::vector<KnownCard> cards_in(const Entry& entry);
Entry entry_of(const std::vector<KnownCard>& cards);
const KnownCard* find_card(const std::vector<KnownCard>& cards, std::string_view uuid);

}  // namespace nvidia::gpus
