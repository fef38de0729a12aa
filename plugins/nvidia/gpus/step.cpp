// Turns the query's table into records, findings and an outcome.
#include "gpus/step.hpp"

#include "gpus/faults.hpp"
#include "gpus/roster.hpp"
#include "health/query.hpp"
#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::gpus {
namespace {

using Kind = smi::Complaint::Kind;

// One slow answer can be a busy driver.
constexpr unsigned kRunsUntilHungIsFault = 2;

class RunReport {
 public:
  RunReport(const Step& step, const Sighting& seen, std::vector<KnownCard>& cards, bool was_late)
      : step_(step),
        seen_(seen),
        table_(seen.table),
        inside_job_(seen.circumstances.inside_job),
        cards_(cards),
        was_late_(was_late) {}

  void give() {
    if (table_.unanswered && table_.rows.empty() && table_.complaints.empty())
      return fail_unanswered(*table_.unanswered);
    if (table_.has_too_many_gpus) {
      return step_.fail(GPUSONDE_OUTCOME_FAILED, "too-much-output",
                        "nvidia-smi lists more than the limit of " + std::to_string(kMostGpus) +
                            " GPUs. Check that it is the real program.");
    }
    const LostCards lost = report_lost_cards(step_, seen_, cards_);
    report_sick_cards(step_, seen_, cards_);
    if (seen_.rows.empty()) return fail_without_rows();

    std::string uuid;
    for (const Row& row : seen_.rows) {
      step_.record(uuid.assign(row.uuid), row.label(), smi::short_uuid(row.uuid), row.cells);
    }
    for (const std::string& note : table_.notes) step_.remark(GPUSONDE_REMARK_NOTE, note);
    const bool complete = remark_on_gaps();
    judge_roster(lost, complete);
  }

 private:
  void fail_unanswered(const Reply& reply) const {
    // After a shared query, the next run decides, in which this one has all the time.
    if (reply.status == GPUSONDE_REPLY_HUNG && !table_.follows_hung_query) {
      smi::report(step_,
                  {kFault, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_CRITICAL, std::string(reply.err),
                   nullptr, "", was_late_ ? 1 : kRunsUntilHungIsFault},
                  smi::draining("Look for Xid errors in the kernel log. If nvidia-smi cannot be "
                                "killed, drain the host and reboot it."));
    }
    step_.fail(reply);
  }

  void fail_without_rows() const {
    // nvidia-smi has answered, so it no longer hangs. A graver finding below outranks this one.
    step_.report({kFault, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_OK});
    const smi::Complaint* cause = table_.cause();
    if (cause != nullptr && cause->kind == Kind::kNoDevices && inside_job_) {
      return step_.fail(GPUSONDE_OUTCOME_MISCONFIGURED, "no-gpu",
                        table_.words() + " " + kInsideJob);
    }
    if (cause != nullptr &&
        (cause->kind == Kind::kNoDevices || cause->kind == Kind::kDriverNotLoaded))
      report_cards_down(table_.words(), cause->advice.words);
    if (seen_.circumstances.has_no_card) step_.remark(GPUSONDE_REMARK_NO_DEVICES, "");
    table_.fail(step_);
  }

  void report_cards_down(const std::string& words, const char* advice) const {
    if (cards_.empty()) return;
    const size_t count = cards_.size();
    step_.report(
        {kFault, GPUSONDE_HOST_INSTANCE,
         just_booted(step_) ? GPUSONDE_LEVEL_UNKNOWN : GPUSONDE_LEVEL_CRITICAL,
         (count == 1 ? "The GPU seen here before is down: "
                     : "The " + std::to_string(count) + " GPUs seen here before are down: ") +
             words,
         advice});
  }

  // Returns whether every card that nvidia-smi can see has a row.
  bool remark_on_gaps() const {
    bool complete = table_.problems.empty() && !inside_job_;
    for (const std::string& problem : table_.problems) {
      step_.remark(GPUSONDE_REMARK_PROBLEM, problem);
    }
    for (const smi::Complaint& complaint : table_.complaints) {
      const bool is_fault =
          complaint.kind == Kind::kGpuLost || complaint.kind == Kind::kInforomCorrupt;
      if (is_fault && step_.watch_enabled(kFault)) continue;
      if (is_fault) step_.remark(GPUSONDE_REMARK_NOTE, complaint.words);
      if (!is_fault)
        step_.remark(GPUSONDE_REMARK_PROBLEM, complaint.words + ". " + complaint.advice.words);
      complete = complete && is_fault;
    }
    if (inside_job_) step_.remark(GPUSONDE_REMARK_PARTIAL, kInsideJob);
    // The line that could not be read may have been a sick card's.
    if (!complete) {
      step_.report({kFault, "", GPUSONDE_LEVEL_UNKNOWN});
      step_.report({kFault, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_OK});
      for (const Row& row : seen_.rows) {
        step_.report({kFault, std::string(row.uuid), GPUSONDE_LEVEL_OK});
      }
    }
    return complete;
  }

  void judge_roster(const LostCards& lost, bool complete) {
    const LostCards explained = step_.watch_enabled(kFault) ? lost : LostCards();
    const std::vector<KnownCard> absent = update_roster(cards_, seen_.rows, explained, complete);
    if (absent.size() <= explained.unnamed) return;
    const bool can_tell = complete && !just_booted(step_);
    for (const KnownCard& card : absent) {
      const std::string uuid(card.uuid);
      const std::string name = "GPU " + std::to_string(card.index) + " (" + uuid + ")";
      step_.report({kVanished, uuid, can_tell ? GPUSONDE_LEVEL_CRITICAL : GPUSONDE_LEVEL_UNKNOWN,
                    name + " has vanished: nvidia-smi no longer lists this " +
                        std::string(card.model.empty() ? "card" : card.model),
                    nullptr, uuid, 0, false, GPUSONDE_IS_GONE});
      if (complete && !can_tell) {
        step_.remark(GPUSONDE_REMARK_NOTE, name + " is not listed yet, just after a boot.");
      }
    }
  }

  static constexpr const char* kInsideJob =
      "Slurm has put this login into a job, which hides the other GPUs. Use an account that runs "
      "no jobs.";

  const Step& step_;
  const Sighting& seen_;
  const smi::Table& table_;
  bool inside_job_;
  std::vector<KnownCard>& cards_;
  bool was_late_;  // The last run had a hang that it did not report.
};

}  // namespace

void collect(const Step& step) {
  // The call that only asks is spared reading the cards.
  const bool is_current = step.memo_version() == kMemoVersion;
  const std::string upgraded = is_current ? "" : entries_text(read_memo(step));
  const std::string_view memo = is_current ? step.memo() : upgraded;
  Entry query = read_entry(memo, "query");
  auto table = step.takes_part("health")
                   ? smi::query_as_leader(step, kBasicQuery, health::kHealthQuery, query)
                   : smi::query_alone(step, kBasicQuery, query, GPUSONDE_ASK_FIRST);
  if (!table) return;

  const StoredCards stored(memo);
  const std::vector<KnownCard>& before = stored.all();
  const auto circumstances = look_into(step, *table, before);
  if (!circumstances) return;
  std::vector<KnownCard> cards = before;
  std::vector<Row> rows = read_rows(step, *table);
  if (!add_unified_memory(step, rows)) return;
  RunReport(step, {*table, rows, *circumstances}, cards, query.has("late")).give();
  query.set_flag("late", table->follows_hung_query && table->unanswered);
  if (is_current && cards == before && !query.is_changed()) return;
  step.keep_memo(entries_text({{"query", query}, {"cards", entry_of(cards)}}));
}

bool forget(const Step& step, std::string_view uuid) {
  Entries memo = read_memo(step);
  if (!memo["cards"].has(uuid)) return false;
  memo["cards"].set(uuid, "");
  step.keep_memo(entries_text(memo));
  return true;
}

}  // namespace nvidia::gpus
