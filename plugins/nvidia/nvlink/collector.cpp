// The memo has an entry for each card that has had a link up, and "host" for what the last look
// found.
#include <algorithm>
#include <set>

#include "collectors.hpp"
#include "nvlink/rules.hpp"
#include "smi/identity.hpp"
#include "smi/table.hpp"
#include "smi/templates.hpp"

namespace nvidia::nvlink {
namespace {

constexpr gpusonde_template kStates = smi::command("nvidia.links", "nvidia-smi nvlink -s");
constexpr gpusonde_template kCounts =
    smi::command("nvidia.link-errors", "nvidia-smi nvlink -e", "^GPU Errors: failed.events:");
constexpr std::array kTemplates{kStates,     kCounts,        smi::kHelp,
                                smi::kQuery, smi::kQueryOne, smi::kList};

constexpr auto kCounter = GPUSONDE_OUTPUT_COUNTER;
constexpr std::array kOutputs{
    output("gpu", "GPU", nullptr, GPUSONDE_OUTPUT_INFO, nullptr, "Its UUID"),
    output("link", "Link", nullptr, GPUSONDE_OUTPUT_INFO, nullptr),
    output("state", "State", nullptr, GPUSONDE_OUTPUT_STATE, nullptr, "up, down or asleep"),
    output("speed", "Speed", "GB/s", GPUSONDE_OUTPUT_GAUGE, nullptr),
    output(kCounterNames[kReplay], "Replays", nullptr, kCounter, nullptr),
    output(kCounterNames[kRecovery], "Recoveries", nullptr, kCounter, nullptr,
           "On NVLink 5, those that failed"),
    output(kCounterNames[kCrc], "CRC errors", nullptr, kCounter, nullptr),
    output(kCounterNames[kReceive], "Receive errors", nullptr, kCounter, nullptr,
           "NVLink 5: malformed packets, overruns, and Rx, integrity, effective and symbol errors"),
};

constexpr std::array kWatches{
    watch({.name = kDown,
           .title = "NVLink down",
           .meaning = "Critical: a link that was up is down, or a card on an SXM system has fewer "
                      "up than its siblings",
           .basis = "The card's own past and its siblings; DCGM fails on a link down",
           .action = "Drain the host and reboot it. If the link stays down, have the baseboard or "
                     "bridge checked. If that was removed, run 'gpusonde forget'.",
           .explains = "nvlink-errors,fabric"}),
    watch({.name = kErrors,
           .title = "NVLink errors",
           .meaning =
               "Error counts rose since the last run. Critical: recoveries. Warning: any other",
           .basis = "DCGM, which also fails on replays",
           .action = "If they go on rising, drain the host and reset its cards. If they return, "
                     "have the baseboard or bridge checked."}),
};

constexpr const char* kNoLinks = "No GPU here has an NVLink that is up.";

void record_links(const Step& step, const Card& card) {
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

// MIG turns a card's links off, and older drivers then only say that they are inactive. Returns
// false while it waits.
bool find_mig(const Step& step, std::vector<Card>& cards, Entry& query) {
  if (!step.wait_for("health")) return false;
  std::set<std::string_view> in_mig_mode;
  for (size_t n = 0; step.needed_instance("health", n) != nullptr; ++n) {
    if (step.needed_text("health", n, "mig-mode") == "enabled")
      in_mig_mode.insert(step.needed_instance("health", n));
  }
  if (step.needed_instance("health", 0) == nullptr) {
    constexpr std::array<std::string_view, 1> kMode{"mig.mode.current"};
    const auto table = smi::query_listed(step, kMode, query);
    if (!table) return false;
    for (const smi::Table::Row& row : table->rows) {
      if (table->cell(row, kMode[0]) == "Enabled") in_mig_mode.insert(row.uuid);
    }
  }
  for (Card& card : cards)
    card.is_in_mig_mode = card.is_in_mig_mode || in_mig_mode.contains(card.uuid);
  return true;
}

// Returns whether there is nothing to judge because nvidia-smi failed.
bool fail_if_unusable(const Step& step, const Reply& reply, const std::vector<Card>& cards) {
  if (!reply.done()) {
    step.fail(reply);
  } else if (smi::was_killed(reply)) {
    step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
              "nvidia-smi nvlink was killed before it had listed all links.");
  } else if (!cards.empty() || reply.exit_code == 0 || reply.exit_code == 2 ||
             reply.exit_code == 3) {
    return false;  // The last two are a driver or a card without NVLink.
  } else {
    smi::Table nothing("");
    nothing.add(reply);
    nothing.fail(step);
  }
  return true;
}

// A lost card is left to the watch `fault`.
void remark_if_cut_short(const Step& step, const Reply& reply, const gpusonde_template& request) {
  if (!reply.done()) return step.remark(GPUSONDE_REMARK_PROBLEM, std::string(reply.err));
  if (reply.exit_code <= 3 || smi::complaint_of_exit_code(reply.exit_code) ||
      smi::complaint_in(reply.out) || smi::complaint_in(reply.err) ||
      contains(reply.out, "all links are in") || contains(reply.err, "all links are in"))
    return;
  step.remark(GPUSONDE_REMARK_PROBLEM, std::string(request.words) + " exited with code " +
                                           std::to_string(reply.exit_code) +
                                           ". Run it on the host to see why.");
}

// Returns whether the card has links, or should have.
bool judge_card(const Step& step, const Card& card, const std::vector<Card>& cards, Entry& known) {
  const std::string name = smi::name_of(card.index, card.uuid);
  const std::string down = card.is_in_mig_mode ? "" : links_down(card, cards, known);
  if (!card.flaw.empty() && (!down.empty() || !card.links.empty() || smi::is_sxm(card.model))) {
    step.report({kDown, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
    step.remark(GPUSONDE_REMARK_PROBLEM,
                "The NVLinks of " + name + " could not be read: " + card.flaw);
    return true;
  }
  if (!down.empty() && just_booted(step)) {
    step.report({kDown, card.uuid, GPUSONDE_LEVEL_UNKNOWN});
    step.remark(GPUSONDE_REMARK_NOTE,
                "Not all NVLinks of " + name + " are up yet, just after a boot.");
  } else {
    // A link fails at both of its ends, and a switch at every card.
    step.report({kDown, card.uuid, down.empty() ? GPUSONDE_LEVEL_OK : GPUSONDE_LEVEL_CRITICAL,
                 name + down, nullptr, "nvlink"});
  }
  step.report({kErrors, card.uuid, GPUSONDE_LEVEL_OK});
  learn_links(card, known);
  judge_errors(step, card, known);
  return !down.empty() || card.working_links() > 0;
}

// The memo has other entries too, which the step holds on to.
bool is_linked_card(const Entries::value_type& entry) {
  return smi::is_uuid(entry.first) && entry.second.has("up");
}

// A card that is not listed keeps its alert, unless another has taken its place.
void hold_unlisted(const Step& step, const std::vector<Card>& cards, Entries& memo,
                   size_t known_before) {
  const auto is_unlisted = [&](const auto& entry) {
    return is_linked_card(entry) && std::none_of(cards.begin(), cards.end(), [&](const Card& card) {
             return card.uuid == entry.first;
           });
  };
  if (cards.size() >= known_before) std::erase_if(memo, is_unlisted);
  for (const auto& entry : memo) {
    if (is_unlisted(entry)) step.report({kDown, entry.first, GPUSONDE_LEVEL_UNKNOWN});
  }
}

void collect(const Step& step) {
  Entries memo = read_entries(step.memo());
  Entry& host = memo["host"];
  const bool has_looked = is_fresh(host, step);
  if (has_looked && host.has("none"))
    return step.fail(GPUSONDE_OUTCOME_SKIPPED, "not-applicable", kNoLinks);
  // What has not been tried on this driver comes after the basic readings, in case it hangs.
  if (!has_looked && !step.wait_for("gpus")) return;
  const auto states = step.ask(kStates.id);
  const bool wants_counts = !has_looked || !host.has("idle");
  const auto counts = wants_counts ? step.ask(kCounts.id) : states;
  if (!states || !counts) return;

  std::vector<Card> cards = read_states(states->out);
  if (fail_if_unusable(step, *states, cards)) return;
  const auto is_suspect = [&](const Card& card) {
    return card.working_links() == 0 && !card.is_in_mig_mode &&
           !links_down(card, cards, memo[card.uuid]).empty();
  };
  if (std::any_of(cards.begin(), cards.end(), is_suspect) && !find_mig(step, cards, memo["query"]))
    return;
  if (wants_counts && counts->done() && !smi::was_killed(*counts)) add_counters(counts->out, cards);
  remark_if_cut_short(step, *states, kStates);
  if (wants_counts) remark_if_cut_short(step, *counts, kCounts);

  const auto known_before =
      static_cast<size_t>(std::count_if(memo.begin(), memo.end(), is_linked_card));
  bool has_links = false;
  bool may_get_links = known_before > 0 || just_booted(step);
  for (const Card& card : cards) {
    has_links = judge_card(step, card, cards, memo[card.uuid]) || has_links;
    may_get_links = may_get_links || smi::is_sxm(card.model);
    record_links(step, card);
  }
  hold_unlisted(step, cards, memo, known_before);
  if (!has_looked) stamp(host, step);
  host.set_flag("idle", !has_links);
  host.set_flag("none", !has_links && !may_get_links);
  if (cards.empty() && known_before > 0) {
    step.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
              "nvidia-smi lists no NVLinks, where there were some. If their cards were removed, "
              "run 'gpusonde forget'.");
  } else if (!has_links) {
    step.fail(GPUSONDE_OUTCOME_SKIPPED, "not-applicable", kNoLinks);
  }
  step.keep_memo(entries_text(memo));
}

}  // namespace

gpusonde_collector manifest() {
  return collector({.name = "nvlink",
                    .title = "State, speed and errors of each NVLink",
                    .noun = "NVLink",
                    .outputs = kOutputs,
                    .watches = kWatches,
                    .templates = kTemplates,
                    .step = step_function<collect>,
                    .forget = forget_function<forget_entry>});
}

}  // namespace nvidia::nvlink
