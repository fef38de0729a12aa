#include "gpus/roster.hpp"

#include <algorithm>

namespace nvidia::gpus {
namespace {

void learn(KnownCard& card, const Row& row) {
  card.index = row.index().value_or(card.index);
  const gpusonde_bytes& model = row.cells[kModel].text;
  if (row.serves(kModel)) card.model = {model.data, model.length};
  card.had_readings = card.had_readings ||
                      (row.serves(kTemperature) && row.serves(kPower) && row.serves(kMemoryUsed));
}

}  // namespace

std::vector<KnownCard> update_roster(std::vector<KnownCard>& cards, const std::vector<Row>& rows,
                                     const LostCards& lost, bool complete) {
  std::vector<KnownCard> absent;
  std::vector<const Row*> unmatched;
  unmatched.reserve(rows.size());
  for (const Row& row : rows) unmatched.push_back(&row);
  for (KnownCard& card : cards) {
    const auto row = std::find_if(unmatched.begin(), unmatched.end(),
                                  [&](const Row* one) { return one->uuid == card.uuid; });
    card.was_absent = row == unmatched.end() && !lost.uuids.contains(card.uuid);
    if (row != unmatched.end()) {
      learn(card, **row);
      unmatched.erase(row);
    } else if (card.was_absent) {
      absent.push_back(card);
    }
  }
  // A new card learned beside one that it may have replaced would make that one vanish later.
  if (!complete && !absent.empty()) return absent;

  for (const Row* row : unmatched) {
    if (!absent.empty()) {
      auto replaced = std::find_if(absent.begin(), absent.end(), [&](const KnownCard& card) {
        return card.index == row->index();
      });
      if (replaced == absent.end()) replaced = absent.begin();
      std::erase(cards, *replaced);
      absent.erase(replaced);
    }
    KnownCard card;
    card.uuid = row->uuid;
    learn(card, *row);
    cards.push_back(card);
  }
  return absent;
}

}  // namespace nvidia::gpus
