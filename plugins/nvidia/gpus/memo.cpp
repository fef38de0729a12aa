// The entry "cards" has UUID=INDEX,FLAGS,MODEL for each.
#include "gpus/memo.hpp"

#include <algorithm>

#include "smi/identity.hpp"

namespace nvidia::gpus {
namespace {

// Its lines are  fields TIME LIST BOOT-ID  and  card UUID INDEX FLAGS MODEL
Entries read_first_version(std::string_view text) {
  Entries memo;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    const std::string_view kind = take_until(line, ' ');
    if (kind == "fields") {
      for (const char* key : {"time", "fields"}) memo["query"].set(key, take_until(line, ' '));
      memo["query"].set("boot", line);
    } else if (kind == "card") {
      const std::string_view uuid = take_until(line, ' ');
      std::string value;
      for (int part = 0; part < 2; ++part) value.append(take_until(line, ' ')) += ',';
      memo["cards"].set(uuid, value.append(line));
    }
  }
  return memo;
}

}  // namespace

Entries read_memo(const Step& step) {
  return step.memo_version() == 1 ? read_first_version(step.memo()) : read_entries(step.memo());
}

std::vector<KnownCard> cards_in(const Entry& entry) {
  std::vector<KnownCard> cards;
  cards.reserve(entry.values().size());
  for (const auto& [uuid, value] : entry.values()) {
    std::string_view rest = value;
    const unsigned index = parse<unsigned>(take_until(rest, ',')).value_or(0);
    const std::string_view flags = take_until(rest, ',');
    if (smi::is_uuid(uuid))
      cards.push_back({uuid, index, contains(flags, "1"), contains(flags, "a"), rest});
  }
  std::sort(cards.begin(), cards.end(), [](const KnownCard& a, const KnownCard& b) {
    return std::pair(a.index, a.uuid) < std::pair(b.index, b.uuid);
  });
  return cards;
}

Entry entry_of(const std::vector<KnownCard>& cards) {
  Entry entry;
  for (const KnownCard& card : cards) {
    entry.set(card.uuid, std::to_string(card.index) + (card.had_readings ? ",1" : ",0") +
                             (card.was_absent ? "a," : ",") + std::string(card.model));
  }
  return entry;
}

const KnownCard* find_card(const std::vector<KnownCard>& cards, std::string_view uuid) {
  const auto found = std::find_if(cards.begin(), cards.end(),
                                  [&](const KnownCard& card) { return card.uuid == uuid; });
  return found == cards.end() ? nullptr : &*found;
}

}  // namespace nvidia::gpus
