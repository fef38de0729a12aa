#include "nvlink/rules.hpp"

#include <algorithm>

#include "smi/identity.hpp"
#include "smi/links.hpp"

namespace nvidia::nvlink {
namespace {

// "link 3" or "links 3, 4"
std::string link_names(const std::vector<unsigned>& links) {
  std::string numbers;
  for (const unsigned link : links) numbers += (numbers.empty() ? "" : ", ") + std::to_string(link);
  return (links.size() == 1 ? "link " : "links ") + numbers;
}

std::string rises_text(const std::array<double, kCounterCount>& rises) {
  std::string text;
  for (size_t counter = 0; counter < kCounterCount; ++counter) {
    if (rises.at(counter) == 0) continue;
    text += (text.empty() ? "" : ", ") +
            (kCounterNames.at(counter) + (" by " + number_text(rises.at(counter))));
  }
  return text;
}

bool works(const CardLinks& card, unsigned link) {
  const auto found = card.links.find(link);
  return found != card.links.end() && found->second.works();
}

// Counts are compared, since a baseboard without switches uses other links on each card.
const CardLinks* richer_sibling(const CardLinks& card, const std::vector<CardLinks>& cards) {
  // The meshes of Pascal and Volta do not even give each card the same number.
  const bool is_mesh = contains(card.model, "SXM2");
  if (!smi::is_sxm(card.model) || (is_mesh && card.working_links > 0)) return nullptr;
  const CardLinks* richest = &card;
  for (const CardLinks& other : cards) {
    if (other.model == card.model && other.working_links > richest->working_links) richest = &other;
  }
  return richest == &card ? nullptr : richest;
}

std::string end_key(unsigned link) {
  return "to." + std::to_string(link);
}

// Without switches a link leads to another card, and goes down when MIG turns that card's off.
bool may_lead_to_mig(unsigned link, const Surroundings& around, const Entry& known) {
  if (around.switches > 0 || around.mig_addresses.empty()) return false;
  const std::string_view end = known.text(end_key(link));
  if (end.empty()) return !around.has_far_switch;
  return around.mig_addresses.contains(end) || around.mig_addresses.contains("");
}

}  // namespace

std::string links_down(const CardLinks& card, const std::vector<CardLinks>& cards,
                       const Surroundings& around, const Entry& known) {
  const std::string_view was_up = known.text("up");
  std::vector<unsigned> down;
  for (unsigned link = 0; link < was_up.size(); ++link) {
    if (was_up[link] == '1' && !works(card, link)) down.push_back(link);
  }
  const CardLinks* sibling = down.empty() ? richer_sibling(card, cards) : nullptr;
  if (sibling != nullptr) {
    for (const auto& [number, link] : sibling->links) {
      if (link.works() && !works(card, number)) down.push_back(number);
    }
  }
  // A baseboard links each card to every other that is not in MIG mode.
  const bool is_cut_off = card.working_links == 0 && !contains(card.model, "SXM2") &&
                          richer_sibling(card, cards) != nullptr;
  if (!is_cut_off)
    std::erase_if(down, [&](unsigned link) { return may_lead_to_mig(link, around, known); });
  if (down.empty()) {
    if (around.switches == 0 || card.working_links > 0 || !smi::is_sxm(card.model)) return {};
    return ": every NVLink is down, on a baseboard with NVSwitches";
  }
  return (card.working_links == 0 ? ": every NVLink is down"
                                  : ": NVLink is down on " + link_names(down)) +
         (sibling == nullptr
              ? ", and was up before"
              : ", where its siblings have " + std::to_string(sibling->working_links) + " up");
}

bool is_excused_by_guess(const CardLinks& card, const std::vector<CardLinks>& cards,
                         Surroundings around, const Entry& known) {
  if (around.mig_addresses.empty()) return false;
  around.has_far_switch = true;  // Then only a link whose end is known is excused.
  return !links_down(card, cards, around, known).empty();
}

void learn_links(const CardLinks& card, const Surroundings& around, Entry& known) {
  for (const auto& [link, address] : card.ends) {
    if (around.switches == 0) known.set(end_key(link), address);
  }
  std::string up(known.text("up").substr(0, smi::kMostLinks));
  for (const auto& [number, link] : card.links) {
    if (!link.works()) continue;
    up.resize(std::max<size_t>(up.size(), number + 1), '0');
    up[number] = '1';
  }
  known.set("up", up);
}

// Only counts above zero are stored, beside the links that have been counted in this boot.
void judge_errors(const Step& step, const CardLinks& card, Entry& known) {
  const bool is_same_boot = known.text("boot") == step.boot_id();
  std::string counted(is_same_boot ? known.text("counted") : "");
  std::array<double, kCounterCount> rises{};
  std::vector<unsigned> links;
  for (const auto& [number, link] : card.links) {
    const bool has_past = number < counted.size() && counted[number] == '1';
    for (size_t counter = 0; counter < kCounterCount; ++counter) {
      const std::optional<double> now = link.errors.at(counter);
      if (!now) continue;
      const std::string key = std::to_string(number) + "." + std::to_string(counter);
      const double rise = has_past ? *now - known.number(key).value_or(0) : 0;
      known.set_number(key, *now > 0 ? now : std::nullopt);
      counted.resize(std::max<size_t>(counted.size(), number + 1), '0');
      counted[number] = '1';
      if (rise <= 0) continue;
      rises.at(counter) += rise;
      if (links.empty() || links.back() != number) links.push_back(number);
    }
  }
  known.set("counted", counted);
  known.set("boot", counted.empty() ? "" : step.boot_id());
  if (links.empty()) return;

  step.report({kErrors, card.uuid,
               rises[kRecovery] > 0 ? GPUSONDE_LEVEL_CRITICAL : GPUSONDE_LEVEL_WARNING,
               smi::name_of(card.index, card.uuid) + ": NVLink errors rose on " +
                   link_names(links) + ": " + rises_text(rises)});
}

}  // namespace nvidia::nvlink
