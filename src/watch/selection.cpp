#include "watch/selection.hpp"

#include <algorithm>
#include <map>

#include "model/text.hpp"

namespace gpusonde {
namespace {

// Each card that has a record or an alert, with its index if that is known.
using KnownCards = std::map<std::string, std::string, std::less<>>;

KnownCards known_cards(const Result& result) {
  KnownCards cards;
  for (const Alert& alert : result.alerts) {
    if (alert.is_of_card()) cards.try_emplace(alert.name.instance);
  }
  for (const Collection& collection : result.collections) {
    for (const Fact& fact : collection.facts) {
      const auto card = cards.find(fact.instance);
      if (card != cards.end() && fact.name == "index") card->second = fact.value;
    }
    if (!collection.manifest->is_of_cards()) continue;
    for (const Record& record : collection.records) {
      std::string& index = cards[record.instance];
      if (index.empty()) index = format_cell(collection.cell(record, "index"));
    }
  }
  return cards;
}

// When a card goes, the later ones change their index, so an index stays with the card that had it
// first. A chosen index passes to a card that replaces it, and an ignored one does not.
void pin_indexes(const Selection& selection, const KnownCards& cards, bool are_all_listed,
                 IndexedCards& indexed) {
  const auto has = [](const std::vector<std::string>& names, const std::string& name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  std::erase_if(indexed, [&](const auto& pin) {
    const bool is_replaced = are_all_listed && !cards.contains(pin.second);
    return !has(selection.ignored, pin.first) && (!has(selection.only, pin.first) || is_replaced);
  });
  for (const auto& [card, index] : cards) {
    if (has(selection.only, index) || has(selection.ignored, index))
      indexed.try_emplace(index, card);
  }
}

bool names_card(const std::string& name, const std::string& card, const IndexedCards& indexed) {
  if (!is_card_index(name)) return names_instance(name, card);
  const auto pin = indexed.find(name);
  return pin != indexed.end() && pin->second == card;
}

void report_empty_choices(const Selection& selection, const KnownCards& cards,
                          const IndexedCards& indexed, Result& result) {
  for (const std::string& name : selection.only) {
    const auto is_named = [&](const auto& card) { return names_card(name, card.first, indexed); };
    if (std::none_of(cards.begin(), cards.end(), is_named))
      return result.add_problem("There is no GPU " + in_quotes(name) +
                                ". Correct --gpu, or find the card.");
  }
  if (!cards.empty() && result.left_out.size() == cards.size())
    result.add_problem("Every GPU is left out, so nothing is checked. Correct --ignore.");
}

}  // namespace

void drop_unselected_alerts(const Selection& selection, IndexedCards& indexed, Result& result) {
  if (selection.only.empty() && selection.ignored.empty()) return indexed.clear();
  const KnownCards cards = known_cards(result);
  const Collection& first = result.collections.front();
  pin_indexes(selection, cards, !first.failure && !first.partial, indexed);
  std::vector<std::string> ignored;
  for (const auto& known : cards) {
    const std::string& card = known.first;
    const auto is_among = [&](const std::vector<std::string>& names) {
      return std::any_of(names.begin(), names.end(),
                         [&](const std::string& name) { return names_card(name, card, indexed); });
    };
    if (is_among(selection.ignored)) {
      result.left_out.insert(ignored.emplace_back(card));
    } else if (!selection.only.empty() && card.starts_with("GPU-") && !is_among(selection.only)) {
      result.left_out.insert(card);
    }
  }
  if (!first.failure) report_empty_choices(selection, cards, indexed, result);
  if (!ignored.empty()) result.notes.push_back("Ignored: " + joined(ignored, ", "));
  std::erase_if(result.alerts, [&](const Alert& alert) {
    // One that names its card only in part has the whole UUID as its cause.
    return result.left_out.contains(cards.contains(alert.name.instance) ? alert.name.instance
                                                                        : alert.cause);
  });
  std::erase_if(result.pending,
                [&](const Pending& one) { return result.left_out.contains(one.name.instance); });
}

void drop_unselected_records(Result& result) {
  if (result.left_out.empty()) return;
  for (Collection& collection : result.collections) {
    std::erase_if(collection.records, [&](const Record& record) {
      return result.left_out.contains(record.instance) ||
             result.left_out.contains(format_cell(collection.cell(record, "gpu")));
    });
    std::erase_if(collection.problems, [&](const std::string& problem) {
      return std::any_of(result.left_out.begin(), result.left_out.end(),
                         [&](const auto& card) { return problem.find(card) != std::string::npos; });
    });
  }
}

}  // namespace gpusonde
