#include "watch/selection.hpp"

#include <algorithm>
#include <map>

#include "model/text.hpp"

namespace gpusonde {
namespace {

struct KnownCard {
  std::string index;  // Empty if it is not known.
  bool is_listed = false;
};
using KnownCards = std::map<std::string, KnownCard, std::less<>>;

KnownCards known_cards(const Result& result) {
  KnownCards cards;
  for (const Alert& alert : result.alerts) {
    if (alert.is_of_gone_card()) cards.try_emplace(alert.name.instance);
  }
  for (const Collection& collection : result.collections) {
    for (const Fact& fact : collection.facts) {
      const auto card = cards.find(fact.instance);
      if (card != cards.end() && fact.name == "index") card->second.index = fact.value;
    }
  }
  for (const Collection& collection : result.collections) {
    if (!collection.manifest->is_of_cards()) continue;
    for (const Record& record : collection.records) {
      KnownCard& card = cards[record.instance];
      card.is_listed = true;
      if (const Cell& index = collection.cell(record, "index"); has_value(index))
        card.index = format_cell(index);
    }
  }
  return cards;
}

bool names_card(const std::string& name, const KnownCards::value_type& card) {
  return is_card_index(name) ? name == card.second.index : names_instance(name, card.first);
}

bool is_ignored(const Selection& selection, const KnownCards& cards,
                const KnownCards::value_type& card) {
  for (const std::string& name : selection.ignored) {
    if (!names_card(name, card)) continue;
    // When a card vanishes, the next one takes its index.
    const auto had_index = [&](const auto& other) {
      return !other.second.is_listed && other.second.index == name;
    };
    if (!card.second.is_listed || std::none_of(cards.begin(), cards.end(), had_index)) return true;
  }
  return false;
}

bool may_be_chosen(const Selection& selection, const KnownCards::value_type& card) {
  const bool has_uuid = card.second.is_listed || card.first.starts_with("GPU-");
  for (const std::string& name : selection.only) {
    if (names_card(name, card) || (is_card_index(name) ? card.second.index.empty() : !has_uuid))
      return true;
  }
  return selection.only.empty();
}

void report_absent_choices(const Selection& selection, const KnownCards& cards, Result& result) {
  if (result.collections.front().failure) return;
  for (const std::string& name : selection.only) {
    const auto is_named = [&](const auto& card) { return names_card(name, card); };
    if (std::none_of(cards.begin(), cards.end(), is_named))
      result.add_problem("There is no GPU " + in_quotes(name) +
                         ". Correct --gpu, or find the card.");
  }
}

}  // namespace

void drop_unselected_alerts(const Selection& selection, Result& result) {
  if (selection.only.empty() && selection.ignored.empty()) return;
  const KnownCards cards = known_cards(result);
  report_absent_choices(selection, cards, result);
  std::vector<std::string> ignored;
  for (const auto& card : cards) {
    if (is_ignored(selection, cards, card)) ignored.push_back(card.first);
    if (!may_be_chosen(selection, card)) result.left_out.insert(card.first);
  }
  // An alert that is held while the host is down may be about a card that no record shows.
  for (const Alert& alert : result.alerts) {
    const KnownCards::value_type card{alert.name.instance, {}};
    if (cards.contains(card.first) || !card.first.starts_with("GPU-")) continue;
    if (is_ignored(selection, cards, card) || !may_be_chosen(selection, card))
      result.left_out.insert(card.first);
  }
  result.left_out.insert(ignored.begin(), ignored.end());
  if (!ignored.empty()) result.notes.push_back("Ignored: " + joined(ignored, ", "));
  const auto is_left_out = [&](const auto& one) {
    return result.left_out.contains(one.name.instance);
  };
  std::erase_if(result.alerts, is_left_out);
  std::erase_if(result.pending, is_left_out);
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
