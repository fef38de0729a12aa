// The memo has an entry for each card that has had a link up, "host" for what the last look
// found, and "turn".
#include "nvlink/step.hpp"

#include <algorithm>

#include "nvlink/rules.hpp"
#include "smi/alternating_work.hpp"
#include "smi/bus.hpp"
#include "smi/chore.hpp"
#include "smi/identity.hpp"
#include "smi/link_survey.hpp"
#include "smi/table.hpp"

namespace nvidia::nvlink {
namespace {

constexpr const char* kNoLinks = "No GPU here has an NVLink that is up.";

void record_links(const Step& step, const CardLinks& card) {
  constexpr std::array<std::string_view, 4> kStateWords{"", "down", "up", "asleep"};
  const std::string label =
      (card.index ? "GPU " + std::to_string(*card.index) : card.uuid) + " link ";
  for (const auto& [link_number, link] : card.links) {
    const std::string own = std::to_string(link_number);
    const std::string_view state = kStateWords.at(static_cast<size_t>(link.state));
    step.record(
        card.uuid + "/" + own, label + own, smi::short_uuid(card.uuid) + "/" + own,
        std::array{text(card.uuid), number(link_number), state.empty() ? unreadable() : text(state),
                   number_if_any(link.speed_gb_per_second), number_if_any(link.errors[kReplay]),
                   number_if_any(link.errors[kRecovery]), number_if_any(link.errors[kCrc]),
                   number_if_any(link.errors[kReceive])});
  }
}

// Returns whether there is nothing to judge because nvidia-smi failed.
bool fail_if_unusable(const Step& step, const Reply& reply, const std::vector<CardLinks>& cards) {
  // Exit codes 2 and 3 are a driver or a card without NVLink, which may also print nothing at all.
  const bool has_no_links =
      reply.exit_code == 2 || reply.exit_code == 3 ||
      (reply.exit_code == 0 && (trimmed(reply.out).empty() || says_no_links(reply.out)));
  if (smi::was_killed(reply)) {
    step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
              "nvidia-smi nvlink was killed before it had listed all links.");
  } else if (!cards.empty() || has_no_links) {
    return false;
  } else {
    smi::Table nothing("");
    nothing.add(reply);
    nothing.fail(step);
  }
  return true;
}

void remark_on_counts(const Step& step, const CardLinks& card, const smi::LinkSurvey& survey) {
  if (card.working_links == 0 || !step.watch_enabled(kErrors)) return;
  if (!card.count_flaw.empty()) {
    step.report({kErrors, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
    step.doubt(GPUSONDE_REMARK_PROBLEM, card.uuid,
               "The NVLink errors of " + smi::name_of(card.index, card.uuid) +
                   " are not checked: " + card.count_flaw);
  } else if (card.has_counts()) {
    return;
  } else if (!survey.problems.empty()) {
    step.report({kErrors, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
  } else if (survey.has_older_key) {
    smi::note_older_key(step, "NVLink errors");
  } else {
    step.remark(GPUSONDE_REMARK_NOTE, "Not checked: NVLink errors. nvidia-smi gives no counts.");
  }
}

// Returns whether the card has links, or should have.
bool judge_card(const Step& step, const CardLinks& card, const std::vector<CardLinks>& cards,
                const Surroundings& around, Entry& known) {
  const std::string name = smi::name_of(card.index, card.uuid);
  const std::string down = card.is_in_mig_mode ? "" : links_down(card, cards, around, known);
  const auto cannot_tell = [&](gpusonde_remark kind, const std::string& words) {
    step.report({kDown, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
    step.doubt(kind, card.uuid, words);
  };
  if (!card.flaw.empty() && (!down.empty() || !card.links.empty() || smi::is_sxm(card.model))) {
    cannot_tell(GPUSONDE_REMARK_PROBLEM,
                "The NVLinks of " + name + " are not checked: " + card.flaw);
    return true;
  }
  if (!down.empty() && just_booted(step)) {
    cannot_tell(GPUSONDE_REMARK_NOTE,
                "Not all NVLinks of " + name + " are up yet, just after a boot.");
  } else if (!down.empty() && !around.knows_modes) {
    cannot_tell(GPUSONDE_REMARK_PROBLEM,
                "NVLinks of " + name +
                    " are down. MIG may be the cause, but the cards' MIG modes could not be read.");
  } else if (down.empty() && !around.knows_bus && !card.is_in_mig_mode && card.working_links == 0 &&
             smi::is_sxm(card.model)) {
    cannot_tell(GPUSONDE_REMARK_PROBLEM,
                name + " has no NVLink up, and the PCI bus could not be read for NVSwitches.");
    return true;
  } else if (down.empty() && !card.is_in_mig_mode &&
             is_excused_by_guess(card, cards, around, known)) {
    step.report({kDown, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
    step.remark(GPUSONDE_REMARK_NOTE,
                "Not checked: NVLinks that are down, and may lead to a card in MIG mode.");
  } else if (!down.empty() || card.working_links == 0) {
    // A link fails at both of its ends, and a switch at every card.
    step.report({kDown, card.uuid, down.empty() ? GPUSONDE_LEVEL_OK : GPUSONDE_LEVEL_CRITICAL,
                 name + down, nullptr, "nvlink"});
  }
  learn_links(card, around, known);
  judge_errors(step, card, known);
  return !down.empty() || card.working_links > 0;
}

// The memo has other entries too, which the step holds on to.
bool is_linked_card(const Entries::value_type& entry) {
  return smi::is_uuid(entry.first) && entry.second.has("up");
}

// A card that is not listed keeps its alert, unless another has taken its place.
void hold_unlisted(const Step& step, const std::vector<CardLinks>& cards, Entries& memo,
                   size_t known_before) {
  const auto is_unlisted = [&](const auto& entry) {
    return is_linked_card(entry) &&
           std::none_of(cards.begin(), cards.end(),
                        [&](const CardLinks& card) { return card.uuid == entry.first; });
  };
  if (cards.size() >= known_before) std::erase_if(memo, is_unlisted);
  for (const auto& entry : memo) {
    if (is_unlisted(entry)) step.report({kDown, entry.first, GPUSONDE_LEVEL_UNKNOWN});
  }
}

// nvidia-smi leaves out in silence a card on which a call fails.
void doubt_unlisted(const Step& step, const std::vector<CardLinks>& cards) {
  for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n) {
    const std::string uuid = step.needed_instance("gpus", n);
    const auto is_it = [&](const CardLinks& card) { return card.uuid == uuid; };
    const bool is_sick = !step.needed_number("gpus", n, "temperature");  // `fault` tells of that.
    if (is_sick || !smi::is_sxm(step.needed_text("gpus", n, "model")) ||
        std::any_of(cards.begin(), cards.end(), is_it))
      continue;
    step.doubt(GPUSONDE_REMARK_PROBLEM, uuid,
               "The NVLinks of " + uuid + " are not checked: nvidia-smi nvlink leaves it out.");
  }
}

// All that this collector takes from the records of `gpus`.
std::string cards_of_gpus(const Step& step) {
  std::string cards;
  for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n) {
    cards.append(step.needed_instance("gpus", n))
        .append(" ")
        .append(step.needed_text("gpus", n, "model"));
    cards += step.needed_number("gpus", n, "temperature") ? '\n' : '\0';
  }
  return cards;
}

bool has_sxm_cards(const Step& step) {
  for (size_t n = 0; step.needed_instance("gpus", n) != nullptr; ++n) {
    if (smi::is_sxm(step.needed_text("gpus", n, "model"))) return true;
  }
  return false;
}

// Empty while it waits.
std::optional<Surroundings> look_around(const Step& step, std::vector<CardLinks>& cards,
                                        Entries& memo) {
  Surroundings around;
  const auto needs_bus = [&](const CardLinks& card) {
    return !card.ends.empty() || (card.working_links == 0 && smi::is_sxm(card.model)) ||
           !links_down(card, cards, around, memo[card.uuid]).empty();
  };
  if (!step.wait_for("gpus")) return std::nullopt;
  if (cards.empty() ? !has_sxm_cards(step) : std::none_of(cards.begin(), cards.end(), needs_bus))
    return around;
  const auto bus = step.ask(smi::kBus.id);
  if (!bus) return std::nullopt;
  around.knows_bus = smi::is_whole_reading(*bus) || bus->status == GPUSONDE_REPLY_REFUSED;
  around.switches = smi::count_switches(smi::read_bus(bus->out));
  const auto is_suspect = [&](const CardLinks& card) {
    return !card.is_in_mig_mode && (card.working_links == 0 || around.switches == 0) &&
           !links_down(card, cards, around, memo[card.uuid]).empty();
  };
  if (std::any_of(cards.begin(), cards.end(), is_suspect) &&
      !find_mig(step, cards, around, memo["query"]))
    return std::nullopt;
  return around;
}

void judge_host(const Step& step, const smi::LinkSurvey& survey,
                const std::vector<CardLinks>& cards, const Surroundings& around, Entries& memo) {
  for (const std::string& problem : survey.problems) step.remark(GPUSONDE_REMARK_PROBLEM, problem);
  const auto known_before =
      static_cast<size_t>(std::count_if(memo.begin(), memo.end(), is_linked_card));
  bool has_links = false;
  bool may_get_links = known_before > 0 || just_booted(step);
  for (const CardLinks& card : cards) {
    has_links = judge_card(step, card, cards, around, memo[card.uuid]) || has_links;
    may_get_links = may_get_links || smi::is_sxm(card.model);
    remark_on_counts(step, card, survey);
    record_links(step, card);
  }
  hold_unlisted(step, cards, memo, known_before);
  if (has_links) doubt_unlisted(step, cards);
  const bool hides_baseboard = cards.empty() && (around.switches > 0 || !around.knows_bus);
  memo["host"].set_flag("none", !has_links && !may_get_links && !hides_baseboard);
  if (cards.empty() && known_before > 0) {
    step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
              "nvidia-smi lists no NVLinks, where there were some. If their cards were removed, "
              "run 'gpusonde forget'.");
  } else if (hides_baseboard) {
    step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
              "nvidia-smi nvlink lists none of the baseboard's cards. Run it on the host to see "
              "why.");
  } else if (!has_links) {
    step.fail(GPUSONDE_OUTCOME_SKIPPED, "not-applicable", kNoLinks);
  }
}

// Without a reply from nvidia-smi.
void end_unread(const Step& step, const Reply& reply, bool had_no_links, bool last_turn_stands) {
  if (had_no_links && reply.status == GPUSONDE_REPLY_NOT_RUN)
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "not-applicable", kNoLinks);
  if (!last_turn_stands) return step.fail(reply);
  for (const char* watch : {kDown, kErrors}) step.report({watch, "", GPUSONDE_LEVEL_UNKNOWN});
  step.remark(GPUSONDE_REMARK_NOTE,
              "NVLinks take turns with other work on this slow host, and were read in an earlier "
              "run.");
}

}  // namespace

void collect(const Step& step) {
  Entry host = read_entry(step.memo(), "host");
  smi::Chore look(step, host);
  const bool had_no_links = host.has("none") && is_of_this_boot(host, step);
  if (had_no_links && !look.is_due())
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "not-applicable", kNoLinks);
  Entry turn_entry = read_entry(step.memo(), "turn");
  smi::AlternatingWork turn(step, turn_entry);
  // The ends cost no further start, and the collectors that want them share this reply.
  const smi::LinkWish wish{.counts = true,
                           .ends = look.is_due() || just_booted(step),
                           .flags = had_no_links ? look.flags() : turn.flags()};
  const auto first = smi::ask_for_links(step, wish);
  if (!first) return;
  // A healthy host prints the same in every run.
  const bool is_routine =
      !wish.ends && turn_entry.is_empty() && first->done() && first->exit_code == 0;
  if (is_routine &&
      (!step.wait_for("gpus") || step.repeats(first->out, first->err, cards_of_gpus(step))))
    return;
  const auto survey = smi::survey_links(step, wish, *first);
  if (!survey) return;

  Entries memo = read_entries(step.memo());
  const bool last_turn_stands = !had_no_links && turn.end_with(survey->first);
  memo["turn"] = turn_entry;
  if (!survey->first.done()) {
    if (had_no_links) look.put_off();
    memo["host"] = host;
    end_unread(step, survey->first, had_no_links, last_turn_stands);
    return step.keep_memo(entries_text(memo));
  }
  std::vector<CardLinks> cards = read_cards(survey->sections);
  if (fail_if_unusable(step, survey->first, cards)) return;
  const auto around = look_around(step, cards, memo);
  if (!around) return;
  if (look.is_due()) look.finish();
  memo["host"] = host;
  judge_host(step, *survey, cards, *around, memo);
  step.keep_memo(entries_text(memo));
}

}  // namespace nvidia::nvlink
