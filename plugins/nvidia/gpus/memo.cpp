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

// Flattened, since every run reads it.
[[gnu::flatten]] StoredCards::StoredCards(std::string_view memo) {
  cards_.reserve(8);
  while (!memo.empty()) {
    std::string_view line = take_until(memo, '\n');
    if (take_until(line, ' ') != "cards") continue;
    while (!line.empty()) {
      std::string_view pair = take_until(line, ' ');
      const std::string_view uuid = take_until(pair, '=');
      if (smi::is_uuid(uuid) && !pair.empty()) add(uuid, pair);
    }
  }
  std::sort(cards_.begin(), cards_.end(), [](const KnownCard& a, const KnownCard& b) {
    return std::pair(a.index, a.uuid) < std::pair(b.index, b.uuid);
  });
}

void StoredCards::add(std::string_view uuid, std::string_view value) {
  if (find_card(cards_, uuid) != nullptr) return;
  const unsigned index = parse<unsigned>(take_until(value, ',')).value_or(0);
  const std::string_view flags = take_until(value, ',');
  if (models_.empty() || value != last_model_) models_.push_front(plugin::detail::unescaped(value));
  last_model_ = value;
  cards_.push_back({uuid, index, flags.starts_with('1'), flags.ends_with('a'), models_.front()});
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
  const auto found = std::find_if(cards.begin(), cards.end(), [&](const KnownCard& card) {
    return smi::is_same_uuid(card.uuid, uuid);
  });
  return found == cards.end() ? nullptr : &*found;
}

}  // namespace nvidia::gpus
