#include "server/reservations/refusals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/clock_time.hpp"
#include "base/text.hpp"

namespace gpusonde::reservations {
namespace {

// "1" is a card's index, and "1.2" a partition's.
bool is_any_index(const std::string& typed) {
  return typed.size() < 8 && parse_number(typed);
}

bool names_card(const std::string& typed, const PoolCard& card) {
  if (!is_any_index(typed)) return names_instance(typed, card.id);
  return is_card_index(typed) ? card.index == parse_number(typed) : card.partition == typed;
}

std::pair<const PoolHost*, const PoolCard*> card_named(const Pool& pool, const std::string& typed,
                                                       const std::string& host_name) {
  if (is_any_index(typed) && host_name.empty())
    throw UserError("A card's index needs its host. Name that too.");
  std::pair<const PoolHost*, const PoolCard*> found;
  for (const auto& [name, host] : pool.hosts()) {
    if (!host_name.empty() && name != host_name) continue;
    for (const PoolCard& card : host.cards) {
      if (!names_card(typed, card)) continue;
      if (found.second != nullptr && found.second->id != card.id)
        throw UserError(in_quotes(typed) + " names more than one card. Give the whole UUID.");
      if (found.second == nullptr || card.is_well) found = {&host, &card};
    }
  }
  if (found.second == nullptr)
    throw Unmet("No card " + in_quotes(typed) + (host_name.empty() ? "" : " of " + host_name) +
                " can be read. 'gpusonde status' shows the cards.");
  return found;
}

std::string why_no_card_matches(const Allocator& allocator) {
  std::set<std::string> kinds;
  for (const PoolHost* host : allocator.hosts()) {
    for (const PoolCard& card : host->cards)
      kinds.insert(short_model(card.model) +
                   (card.memory_mib ? fmt::format(" ({:.1f} GiB)", *card.memory_mib / 1024) : ""));
  }
  if (kinds.empty()) return "No card is known.";
  return "No card has that model and memory. There are: " +
         shortened(joined({kinds.begin(), kinds.end()}, ", "), 400) + ".";
}

}  // namespace

void resolve_named_cards(const Pool& pool, Wish& wish) {
  if (!wish.host.empty() && pool.find(wish.host) == nullptr)
    throw Unmet("This server does not watch " + in_quotes(wish.host) + ".");
  std::set<std::string> ids;
  const std::string named_host = wish.host;
  for (const std::string& typed : wish.gpus) {
    const auto [host, card] = card_named(pool, typed, named_host);
    if (!ids.empty() && host->name != wish.host)
      throw Unmet("Those cards are in " + wish.host + " and " + host->name +
                  ", and a reservation is on one host.");
    if (card->has_partitions)
      throw Unmet("The card " + in_quotes(typed) + " is partitioned. Name one of its partitions.");
    wish.host = host->name;
    ids.insert(card->id);
  }
  wish.gpus.assign(ids.begin(), ids.end());
  if (!ids.empty()) wish.count = ids.size();
}

std::string why_never(const Allocator& allocator, const Reservation& request,
                      const ReservationSettings& settings) {
  const size_t count = request.wish.count;
  if (request.duration > settings.longest)
    return "A reservation may last " + format_duration(settings.longest) + " at most.";
  for (const auto& [most, where] : {std::pair(settings.most_per_user, ""),
                                    std::pair(settings.most_per_user_and_host, " on one host")}) {
    if (most > 0 && count > most)
      return fmt::format("The quota of a user is {}{}.", counted(most, "GPU"), where);
  }
  size_t most = 0;
  for (const PoolHost* host : allocator.hosts()) {
    const auto matching = static_cast<size_t>(std::ranges::count_if(
        host->cards, [&](const PoolCard& card) { return allocator.matches(card); }));
    if (matching >= count || (host->cards.empty() && !host->is_heard)) return {};
    most = std::max(most, matching);
  }
  if (Wish single = request.wish;
      most == 0 && std::exchange(single.count, 1) > 1 && allocator.has_match_for(single))
    return "Only MIG devices would do, and CUDA gives a job one of those. Reserve them one at a "
           "time.";
  if (most == 0) return why_no_card_matches(allocator);
  return fmt::format("A reservation is on one host, and none has more than {} that would do.",
                     counted(most, "GPU"));
}

std::string why_not_then(const Allocator& allocator, const Reservation& request,
                         const ReservationSettings& settings, Span span) {
  const size_t count = request.wish.count;
  if (const size_t held = allocator.held_by_user(span);
      settings.most_per_user > 0 && held + count > settings.most_per_user) {
    return fmt::format("The quota of a user is {}, and {} has {} at that time.",
                       counted(settings.most_per_user, "GPU"), request.user, held);
  }
  constexpr std::array kWords{"available",
                              "sick, withheld or not checked",
                              "reserved",
                              "kept for the queue",
                              "in use without a reservation, or too full",
                              "in an exclusive compute mode"};
  std::array<size_t, kWords.size()> cards{};
  for (const PoolHost* host : allocator.hosts()) {
    const size_t available_before = cards[0];
    for (const PoolCard& card : host->cards) {
      if (allocator.matches(card)) ++cards.at(static_cast<size_t>(allocator.obstacle(card, span)));
    }
    const size_t most = settings.most_per_user_and_host;
    if (most > 0 && cards[0] - available_before >= count &&
        allocator.held_by_user(span, &host->name) + count > most) {
      return fmt::format("The quota of a user is {} on one host, and {} has {} on {} at that time.",
                         counted(most, "GPU"), request.user,
                         allocator.held_by_user(span, &host->name), host->name);
    }
  }
  std::vector<std::string> parts;
  for (size_t i = 0; i < cards.size(); ++i) {
    if (cards.at(i) > 0) parts.push_back(fmt::format("{} {}", cards.at(i), kWords.at(i)));
  }
  if (parts.empty()) return "The server has not yet heard from its hosts.";
  return fmt::format(
      "No host has {}{} available for {}: {}.", counted(count, "GPU"),
      request.wish.model.empty() && request.wish.min_memory_mib == 0 ? "" : " of that kind",
      format_duration(request.duration), joined(parts, ", "));
}

std::string words_for(const Placement& place) {
  std::vector<std::string> names;
  names.reserve(place.cards.size());
  for (const GrantedCard& card : place.cards)
    names.push_back(card.index               ? format_number(*card.index)
                    : card.partition.empty() ? short_id(card.id)
                                             : card.partition);
  return "GPU " + joined(names, ", ") + " on " + place.host;
}

}  // namespace gpusonde::reservations
