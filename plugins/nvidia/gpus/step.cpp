// Turns a survey into records, findings and an outcome.
#include "gpus/step.hpp"

#include <array>

#include "gpus/faults.hpp"
#include "gpus/roster.hpp"
#include "gpus/survey.hpp"
#include "plugin.hpp"
#include "smi/identity.hpp"

namespace nvidia::gpus {
namespace {

using Kind = smi::Complaint::Kind;

// One slow answer can be a busy driver.
constexpr unsigned kRunsUntilHungIsFault = 2;

struct ToolFailure {
  Kind kind;
  const char* advice;
  bool means_cards_are_down;
};

constexpr std::array kToolFailures{
    ToolFailure{
        Kind::kProgramMissing,
        "Install the NVIDIA driver's tools, or name the directory of nvidia-smi with "
        "protocol:search-path (for a locked key, in a new line from 'gpusonde authorized-key').",
        false},
    ToolFailure{Kind::kDriverMismatch, "Reboot the host, to load the driver that was installed.",
                false},
    ToolFailure{Kind::kDriverNotLoaded,
                "Check that the NVIDIA module is built for the running kernel, then load it or "
                "reboot.",
                true},
    ToolFailure{Kind::kFieldRefused, "Report this, with a transcript made by --record.", false},
    ToolFailure{Kind::kNoDevices,
                "If this host should have GPUs, look for NVRM errors in its kernel log and reboot "
                "it.",
                true},
};

std::string as_sentence(std::string words) {
  if (!words.ends_with('.')) words += '.';
  return words;
}

// All that nvidia-smi said, for a run that has no row.
std::string words_of(const Reading& reading) {
  std::string words;
  const auto add = [&](const std::string& part) {
    if (words.size() < 300) words += (words.empty() ? "" : " ") + as_sentence(part);
  };
  for (const smi::Complaint& complaint : reading.complaints) add(complaint.words);
  for (const std::string& line : reading.problems) add(line);
  for (const std::string& line : reading.notes) add(line);
  return words.empty() ? "nvidia-smi printed nothing." : words;
}

class Verdict {
 public:
  Verdict(const Step& step, const Survey& survey, Memo& memo)
      : step_(step), survey_(survey), reading_(survey.reading), memo_(memo) {}

  void give() {
    if (survey_.unanswered) return fail_unanswered(*survey_.unanswered);
    if (reading_.too_many_gpus) {
      return step_.fail(GPUSONDE_OUTCOME_FAILED, "too-much-output",
                        "nvidia-smi lists more than the limit of " + std::to_string(kMostGpus) +
                            " GPUs. Check that it is the real program.");
    }
    const LostCards lost = report_lost_cards(step_, survey_, memo_);
    report_sick_cards(step_, survey_, memo_);
    if (reading_.rows.empty()) return fail_without_rows();

    std::string uuid;
    for (const Row& row : reading_.rows) {
      step_.record(uuid.assign(row.uuid), row.label(), smi::short_uuid(row.uuid), row.cells);
    }
    for (const std::string& note : reading_.notes) step_.remark(GPUSONDE_REMARK_NOTE, note);
    const bool complete = remark_on_gaps();
    judge_roster(lost, complete);
  }

 private:
  void fail_unanswered(const Reply& reply) const {
    if (reply.status == GPUSONDE_REPLY_HUNG) {
      step_.report({kFault, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_CRITICAL, std::string(reply.err),
                    "Look for Xid errors in the kernel log. If nvidia-smi cannot be killed, drain "
                    "the host and reboot it.",
                    "", kRunsUntilHungIsFault});
    }
    step_.fail(reply);
  }

  void fail_without_rows() const {
    const std::string words = words_of(reading_);
    // nvidia-smi has answered, so it no longer hangs. A graver finding below outranks this one.
    step_.report({kFault, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_OK});
    if (reading_.find(Kind::kGpuLost) != nullptr) {
      return step_.fail(GPUSONDE_OUTCOME_FAILED, "gpu-lost", words);
    }
    for (const ToolFailure& failure : kToolFailures) {
      if (reading_.find(failure.kind) == nullptr) continue;
      if (failure.kind == Kind::kNoDevices && survey_.inside_job) {
        return step_.fail(GPUSONDE_OUTCOME_MISCONFIGURED, smi::reason_of(failure.kind),
                          words + " " + kInsideJob);
      }
      if (failure.means_cards_are_down) report_cards_down(words, failure.advice);
      return step_.fail(GPUSONDE_OUTCOME_MISCONFIGURED, smi::reason_of(failure.kind),
                        words + " " + failure.advice);
    }
    step_.fail(GPUSONDE_OUTCOME_FAILED, "unreadable",
               words + " Run nvidia-smi on the host as this user to see why.");
  }

  void report_cards_down(const std::string& words, const char* advice) const {
    if (memo_.cards.empty()) return;
    const size_t count = memo_.cards.size();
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
    bool complete = reading_.problems.empty() && !survey_.inside_job;
    for (const std::string& problem : reading_.problems) {
      step_.remark(GPUSONDE_REMARK_PROBLEM, problem);
    }
    for (const smi::Complaint& complaint : reading_.complaints) {
      const bool is_fault =
          complaint.kind == Kind::kGpuLost || complaint.kind == Kind::kInforomCorrupt;
      if (is_fault && step_.watch_enabled(kFault)) continue;
      step_.remark(is_fault ? GPUSONDE_REMARK_NOTE : GPUSONDE_REMARK_PROBLEM, complaint.words);
      complete = complete && is_fault;
    }
    if (survey_.inside_job) step_.remark(GPUSONDE_REMARK_PARTIAL, kInsideJob);
    // The line that could not be read may have been a sick card's.
    if (!complete) {
      step_.report({kFault, "", GPUSONDE_LEVEL_UNKNOWN});
      step_.report({kFault, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_OK});
      for (const Row& row : reading_.rows) {
        step_.report({kFault, std::string(row.uuid), GPUSONDE_LEVEL_OK});
      }
    }
    return complete;
  }

  void judge_roster(const LostCards& lost, bool complete) {
    const LostCards explained = step_.watch_enabled(kFault) ? lost : LostCards();
    const std::vector<Card> absent = update_roster(memo_.cards, reading_.rows, explained, complete);
    if (absent.size() <= explained.unnamed) return;
    const bool can_tell = complete && !just_booted(step_);
    for (const Card& card : absent) {
      const std::string uuid(card.uuid);
      const std::string name = "GPU " + std::to_string(card.index) + " (" + uuid + ")";
      step_.report({kVanished, uuid, can_tell ? GPUSONDE_LEVEL_CRITICAL : GPUSONDE_LEVEL_UNKNOWN,
                    name + " has vanished: nvidia-smi no longer lists this " +
                        std::string(card.model.empty() ? "card" : card.model),
                    nullptr, uuid});
      if (complete && !can_tell) {
        step_.remark(GPUSONDE_REMARK_NOTE, name + " is not listed yet, just after a boot.");
      }
    }
  }

  static constexpr const char* kInsideJob =
      "Slurm has put this login into a job, which hides the other GPUs. Use an account that runs "
      "no jobs.";

  const Step& step_;
  const Survey& survey_;
  const Reading& reading_;
  Memo& memo_;
};

}  // namespace

void collect(const Step& step) {
  const Memo before = Memo::parse(step.memo());
  Memo memo = before;
  const auto survey = take_survey(step, memo);
  if (!survey) return;
  Verdict(step, *survey, memo).give();
  if (memo != before) step.keep_memo(memo.text());
}

bool forget(const Step& step, std::string_view uuid) {
  Memo memo = Memo::parse(step.memo());
  if (std::erase_if(memo.cards, [&](const Card& card) { return card.uuid == uuid; }) == 0) {
    return false;
  }
  step.keep_memo(memo.text());
  return true;
}

}  // namespace nvidia::gpus
