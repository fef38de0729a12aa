// The memo's entry "report" says when it was last read, and what this driver does not tell.
#include "health/report.hpp"

#include <algorithm>

#include "health/sections.hpp"
#include "health/thermal.hpp"
#include "smi/alternating_work.hpp"
#include "smi/chore.hpp"
#include "smi/roll_call.hpp"

namespace nvidia::health {
namespace {

constexpr std::string_view kRemapFields =
    "gpu_uuid,remapped_rows.correctable,remapped_rows.uncorrectable,remapped_rows.pending,"
    "remapped_rows.failure";

constexpr std::array<std::pair<Column, std::string_view>, 4> kRemapLabels{{
    {kRemappedCorrectable, "Correctable Error"},
    {kRemappedUncorrectable, "Uncorrectable Error"},
    {kRemapPending, "Pending"},
    {kRemapFailed, "Remapping Failure Occurred"},
}};

// Exit code 2 is a driver that has no such command, and 3 a card that has nothing to tell.
bool has_answered(const Reply& reply) {
  return reply.done() && (reply.exit_code == 0 || reply.exit_code == 2 || reply.exit_code == 3);
}

std::string failure_of(const Reply& reply) {
  if (!reply.done()) return std::string(reply.err);
  return "nvidia-smi exited with code " + std::to_string(reply.exit_code) + ". " +
         excerpt(reply.out.substr(0, 100));
}

// Each method that gives a bool returns false while it waits.
class Reporter {
 public:
  Reporter(const Step& step, const smi::Table& table, std::vector<CardHealth>& cards, Entries& memo)
      : step_(step),
        table_(table),
        cards_(cards),
        memo_(memo),
        known_(memo["report"]),
        chore_(step, known_),
        lacks_remaps_(!table.has(kFields[kRemapPending].query_name)),
        lacks_sram_(!table.has(kFields[kSramThresholdExceeded].query_name)) {}

  bool run() {
    const bool had_no_remaps = step_.memo_version() == 1 && memo_["query"].has("no-remaps");
    if (!is_of_this_boot(known_, step_)) known_.set_flag("no-remaps", had_no_remaps);
    const bool wants_points = chore_.is_due() || any_card([&](const CardHealth& card) {
                                return !memo_[card.uuid].has("asked");
                              });
    // Where the query has no field for the distance to the limit, only this command gives it.
    const bool wants_distance = any_card([&](const CardHealth& card) {
      return memo_[card.uuid].has("slows-at-distance") && !card.limit_distance &&
             card.alarm == smi::Placeholder::kNone;
    });
    needs_remaps_ = lacks_remaps_ && !known_.has("no-remaps");
    const bool is_routine = needs_remaps_ || wants_distance || known_.has("has-sram");
    if (!is_routine && !wants_points) return true;

    if (chore_.is_due()) known_.set_flag("separately", false);
    if (!known_.has("separately")) {
      if (const auto is_finished = ask_report(is_routine)) return *is_finished;
    }
    const bool has_remaps = !(needs_remaps_ || (lacks_remaps_ && chore_.is_due())) || ask_remaps();
    return (!(wants_points || wants_distance) || ask_temperatures(wants_distance)) && has_remaps;
  }

 private:
  // Gives nothing when the report cannot be had, and its parts have to be asked one by one.
  std::optional<bool> ask_report(bool is_routine) {
    smi::AlternatingWork turn(step_, memo_["turn"]);
    const auto reply = smi::ask_around_lost_cards(step_, kReport, kReportOnSome,
                                                  is_routine ? turn.flags() : chore_.flags());
    if (!reply) return false;
    if (is_routine && turn.end_with(*reply)) {
      step_.remark(GPUSONDE_REMARK_NOTE,
                   "Remapped rows and slowdown points take turns with other work on this slow "
                   "host, and were read in an earlier run.");
      return true;
    }
    const bool is_refused = reply->status == GPUSONDE_REPLY_REFUSED;
    if (!is_refused && (!has_answered(*reply) || !read_sections(reply->out).empty())) {
      return take_report(*reply, is_routine);
    }
    known_.set_flag("separately", !is_refused);
    if (is_refused && lacks_sram_ && needs_remaps_) {
      smi::note_older_key(step_, "the SRAM threshold");
    }
    return std::nullopt;
  }

  template <typename Test>
  bool any_card(Test test) const {
    return std::any_of(cards_.begin(), cards_.end(), test);
  }

  bool take_report(const Reply& reply, bool is_routine) {
    const auto sections = read_sections(reply.out);
    learn_points(reply, is_routine);
    for (CardHealth& card : cards_) {
      const auto found = sections.find(card.word(kAddress));
      if (found == sections.end()) {
        if (needs_remaps_)
          doubt_remaps(card,
                       has_answered(reply) ? "nvidia-smi -q leaves it out." : failure_of(reply));
        continue;
      }
      const Section& section = found->second;
      if (lacks_sram_) card.read(kSramThresholdExceeded, section.text("SRAM Threshold Exceeded"));
      if (!lacks_remaps_) continue;
      for (const auto& [column, label] : kRemapLabels) card.read(column, section.remap_text(label));
      card.read_spare_rows({section.remap_text("None"), section.remap_text("Low"),
                            section.remap_text("Partial"), section.remap_text("High"),
                            section.remap_text("Max")});
    }
    if (!has_answered(reply)) return true;
    known_.set_flag("has-sram", lacks_sram_ && any_card([](const CardHealth& card) {
                                  return card.tells(kSramThresholdExceeded) ||
                                         card.is_unreadable(kSramThresholdExceeded);
                                }));
    const bool tells_of_remaps = std::any_of(sections.begin(), sections.end(), [](const auto& one) {
      return one.second.has_remap_heading();
    });
    if (needs_remaps_ && !tells_of_remaps) return ask_remaps();
    learn_whether_cards_remap();
    return true;
  }

  bool ask_temperatures(bool is_routine) {
    const auto reply = step_.ask(kTemperatures.id, "", 0, is_routine ? 0 : chore_.flags());
    if (reply) learn_points(*reply, is_routine);
    return reply.has_value();
  }

  bool ask_remaps() {
    const auto reply = step_.ask(kRemaps.id, "", 0, needs_remaps_ ? 0 : chore_.flags());
    if (!reply) return false;
    smi::Table remaps{std::string(kRemapFields)};
    remaps.add(*reply);
    for (CardHealth& card : cards_) {
      const smi::Table::Row* row = remaps.find(card.uuid);
      for (const auto& [column, label] : kRemapLabels) {
        if (row != nullptr) card.read(column, remaps.cell(*row, kFields.at(column).query_name));
      }
    }
    if (has_answered(*reply) && (remaps.problems.empty() || reply->exit_code != 0)) {
      learn_whether_cards_remap();
    } else if (needs_remaps_ && remaps.rows.empty()) {
      for (const CardHealth& card : cards_) doubt_remaps(card, remaps.words());
    }
    return true;
  }

  // MIG hides the rows, and can be turned off at any time.
  void learn_whether_cards_remap() {
    known_.set_flag("no-remaps", lacks_remaps_ && !any_card([](const CardHealth& card) {
                                   return card.tells(kRemapPending) ||
                                          card.is_unreadable(kRemapPending) ||
                                          card.word(kMigMode) == "enabled";
                                 }));
  }

  void doubt_remaps(const CardHealth& card, const std::string& why) const {
    const bool is_explained = card.alarm != smi::Placeholder::kNone || !table_.complaints.empty();
    step_.doubt(is_explained ? GPUSONDE_REMARK_NOTE : GPUSONDE_REMARK_PROBLEM, card.uuid,
                "Remapped rows could not be read. " + why);
  }

  void learn_points(const Reply& reply, bool is_routine) {
    const auto sections = read_sections(reply.out);
    for (CardHealth& card : cards_) {
      Entry& known = memo_[card.uuid];
      const auto found = sections.find(card.word(kAddress));
      if (found != sections.end()) learn_slowdown_point(found->second, card, known);
      if (found != sections.end() || has_answered(reply)) known.set_flag("asked", true);
      known.set_flag("unlisted",
                     found == sections.end() && (has_answered(reply) || known.has("unlisted")));
      const bool is_blind =
          !known.has("asked") ||
          (is_routine && !reply.done() && !card.limit_distance && known.has("slows-at-distance"));
      if (is_blind) {
        step_.doubt(GPUSONDE_REMARK_PROBLEM, card.uuid,
                    "The slowdown points are not known. " + failure_of(reply));
      }
    }
    if (!reply.done()) {
      chore_.put_off();
    } else if (chore_.is_due() && has_answered(reply)) {
      chore_.finish();
    }
  }

  const Step& step_;
  const smi::Table& table_;
  std::vector<CardHealth>& cards_;
  Entries& memo_;
  Entry& known_;
  smi::Chore chore_;
  bool lacks_remaps_;
  bool lacks_sram_;
  bool needs_remaps_ = false;
};

}  // namespace

bool add_report(const Step& step, const smi::Table& table, std::vector<CardHealth>& cards,
                Entries& memo) {
  return Reporter(step, table, cards, memo).run();
}

}  // namespace nvidia::health
