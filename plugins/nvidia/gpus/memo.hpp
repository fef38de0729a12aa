// The cards that `gpus` remembers of a target. The memo has the entries "query" and "cards".
#pragma once

#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "plugin.hpp"

namespace nvidia::gpus {

inline constexpr unsigned kMemoVersion = 2;

// Its text points into the memo, its StoredCards or a reply.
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

// The entry "cards" of a current memo, which must outlive it. Every run reads it, so it is not
// taken apart as an Entry.
class StoredCards {
 public:
  explicit StoredCards(std::string_view memo);
  StoredCards(const StoredCards&) = delete;
  StoredCards& operator=(const StoredCards&) = delete;
  ~StoredCards() = default;

  const std::vector<KnownCard>& all() const { return cards_; }

 private:
  void add(std::string_view uuid, std::string_view value);

  std::vector<KnownCard> cards_;
  std::forward_list<std::string> models_;
  std::string_view last_model_;  // Still escaped.
};

Entry entry_of(const std::vector<KnownCard>& cards);
const KnownCard* find_card(const std::vector<KnownCard>& cards, std::string_view uuid);

}  // namespace nvidia::gpus
