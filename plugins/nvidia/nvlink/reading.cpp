#include "nvlink/reading.hpp"

#include <algorithm>
#include <set>

#include "plugin.hpp"
#include "smi/identity.hpp"
#include "smi/placeholder.hpp"

namespace nvidia::nvlink {
namespace {

// Only these are watched. NVLink 5 also has FEC, BER and raw counts, which rise on a healthy link.
constexpr std::array<std::pair<std::string_view, Counter>, 17> kCounters{{
    {"Replay Errors", kReplay},
    {"Recovery Errors", kRecovery},
    {"Link recovery failed events", kRecovery},
    {"CRC Errors", kCrc},
    {"Data CRC Errors", kCrc},
    {"replay errors", kReplay},
    {"recovery errors", kRecovery},
    {"flit CRC errors", kCrc},
    {"data CRC errors", kCrc},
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

// The name and the value of "Replay Errors: 17" or "17 replay errors".
std::pair<std::string_view, std::string_view> name_and_value(std::string_view words) {
  const bool has_name_first = contains(words, ":");
  const std::string_view first = has_name_first ? take_until(words, ':') : take_word(words);
  return has_name_first ? std::pair(first, trimmed(words)) : std::pair(trimmed(words), first);
}

// A sentence after the first count, or about one, comes when all states have been listed.
bool is_about_counts(const smi::LinkSection& section) {
  const std::string_view said = section.sentence;
  return !said.empty() && !says_no_links(said) && !section.states.empty() &&
         (!section.counts.empty() || contains(said, "error counter"));
}

void add_counts(const smi::LinkSection& section, CardLinks& card) {
  std::set<std::string_view> served;
  std::map<std::string_view, smi::LinkLine> unserved;
  bool knows_any = false;
  for (const smi::LinkLine& line : section.counts) {
    const auto [name, value] = name_and_value(line.words);
    const auto* counter =
        std::find_if(kCounters.begin(), kCounters.end(),
                     [wanted = name](const auto& one) { return one.first == wanted; });
    if (counter == kCounters.end()) continue;
    knows_any = true;
    const auto link = card.links.find(line.link);
    if (link == card.links.end()) continue;
    if (const auto count = parse<uint64_t>(value)) {
      std::optional<double>& total = link->second.errors.at(counter->second);
      total = total.value_or(0) + static_cast<double>(*count);
      served.insert(name);
    } else if (link->second.state == Link::State::kUp) {
      unserved.emplace(name, line);
      if (smi::placeholder_in(value) != smi::Placeholder::kNotServed) served.insert(name);
    }
  }
  const auto quote = [&](const smi::LinkLine& line) {
    card.count_flaw = "link " + std::to_string(line.link) + " reads '" + excerpt(line.words) + "'";
  };
  // A counter that no link serves is one that this card does not have.
  for (const auto& [name, line] : unserved) {
    if (served.contains(name)) quote(line);
  }
  if (!knows_any && !section.counts.empty()) quote(section.counts.front());
  if (is_about_counts(section)) card.count_flaw = excerpt(section.sentence);
}

}  // namespace

bool CardLinks::has_counts() const {
  return std::any_of(links.begin(), links.end(), [](const auto& link) {
    const auto& errors = link.second.errors;
    return std::any_of(errors.begin(), errors.end(), [](auto count) { return count.has_value(); });
  });
}

bool says_no_links(std::string_view sentence) {
  return contains(sentence, "all links are in") || contains(sentence, "not have or support") ||
         contains(sentence, "Not Supported") || contains(sentence, "not supported");
}

std::vector<CardLinks> read_cards(const std::vector<smi::LinkSection>& sections) {
  std::vector<CardLinks> cards;
  for (const smi::LinkSection& section : sections) {
    CardLinks& card = cards.emplace_back();
    card.uuid = section.uuid;
    card.index = section.index;
    card.model = section.model;
    for (const smi::LinkLine& end : smi::numbered_ends(section)) {
      if (std::string address = smi::pci_address_in(end.words); !address.empty())
        card.ends[end.link] = std::move(address);
    }
    for (const smi::LinkLine& line : section.states) {
      const Link& link = card.links[line.link] = link_of(line.words);
      if (link.state == Link::State::kUnreadable)
        card.flaw = "link " + std::to_string(line.link) + " reads '" + excerpt(line.words) + "'";
    }
    for (const auto& [number, link] : card.links) card.working_links += link.works() ? 1U : 0U;
    add_counts(section, card);
    const std::string_view said = section.sentence;
    card.is_in_mig_mode = contains(said, "MIG mode");
    if (card.links.empty() && !(section.counts.empty() && section.ends.empty()))
      card.flaw = "nvidia-smi nvlink -s leaves them out";
    if (!said.empty() && !says_no_links(said) && !is_about_counts(section))
      card.flaw = excerpt(said);
  }
  return cards;
}

}  // namespace nvidia::nvlink
