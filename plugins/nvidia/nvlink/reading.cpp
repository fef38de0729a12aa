#include "nvlink/reading.hpp"

#include <algorithm>

#include "plugin.hpp"
#include "smi/links.hpp"

namespace nvidia::nvlink {
namespace {

// Only these are watched. NVLink 5 also has FEC, BER and raw counts, which rise on a healthy link.
constexpr std::array<std::pair<std::string_view, Counter>, 13> kCounters{{
    {"Replay Errors", kReplay},
    {"Recovery Errors", kRecovery},
    {"Link recovery failed events", kRecovery},
    {"CRC Errors", kCrc},
    {"Data CRC Errors", kCrc},
    {"Malformed packet Errors", kReceive},
    {"Buffer overrun Errors", kReceive},
    {"Rx Errors", kReceive},
    {"Rx remote Errors", kReceive},
    {"Rx General Errors", kReceive},
    {"Local link integrity Errors", kReceive},
    {"Effective Errors", kReceive},
    {"Symbol Errors", kReceive},
}};

Link link_of(std::string_view words) {
  Link link;
  const std::string word = state_word(words);
  const auto speed = finite_number(take_word(words));
  if (speed && *speed >= 0 && trimmed(words) == "GB/s") {
    link.state = *speed > 0 ? Link::State::kUp : Link::State::kDown;
    link.speed_gb_per_second = speed;
  } else if (contains(word, "inactive")) {
    link.state = Link::State::kDown;
  } else if (contains(word, "sleep")) {
    link.state = Link::State::kAsleep;
  }
  return link;
}

}  // namespace

size_t Card::working_links() const {
  return static_cast<size_t>(std::count_if(links.begin(), links.end(),
                                           [](const auto& link) { return link.second.works(); }));
}

std::vector<Card> read_states(std::string_view text) {
  std::vector<Card> cards;
  for (const smi::LinkSection& section : smi::read_link_sections(text)) {
    Card& card = cards.emplace_back();
    card.uuid = section.uuid;
    card.index = section.index;
    card.model = section.model;
    for (const smi::LinkLine& line : section.lines) {
      const Link& link = card.links[line.link] = link_of(line.words);
      if (link.state == Link::State::kUnreadable) card.flaw = "a link reads " + excerpt(line.words);
    }
    const std::string_view said = section.sentence;
    card.is_in_mig_mode = contains(said, "MIG mode");
    const bool has_none = contains(said, "all links are in") ||
                          contains(said, "not have or support") ||
                          contains(said, "Not Supported") || contains(said, "not supported");
    if (!said.empty() && !has_none && card.links.empty()) card.flaw = excerpt(said);
  }
  return cards;
}

void add_counters(std::string_view text, std::vector<Card>& cards) {
  for (const smi::LinkSection& section : smi::read_link_sections(text)) {
    const auto card = std::find_if(cards.begin(), cards.end(),
                                   [&](const Card& one) { return one.uuid == section.uuid; });
    if (card == cards.end()) continue;
    for (const smi::LinkLine& line : section.lines) {
      std::string_view rest = line.words;
      const std::string_view name = take_until(rest, ':');
      const auto* counter = std::find_if(kCounters.begin(), kCounters.end(),
                                         [&](const auto& one) { return one.first == name; });
      const auto link = card->links.find(line.link);
      const auto count = parse<uint64_t>(trimmed(rest));
      if (counter == kCounters.end() || link == card->links.end() || !count) continue;
      std::optional<double>& total = link->second.errors.at(counter->second);
      total = total.value_or(0) + static_cast<double>(*count);
    }
  }
}

}  // namespace nvidia::nvlink
