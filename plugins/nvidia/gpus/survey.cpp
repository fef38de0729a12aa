#include "gpus/survey.hpp"

#include <algorithm>

#include "plugin.hpp"
#include "smi/help.hpp"
#include "smi/identity.hpp"
#include "smi/templates.hpp"

namespace nvidia::gpus {
namespace {

using Kind = smi::Complaint::Kind;

constexpr int64_t kDaySeconds = 86400;

// Each method returns false while it waits for a reply.
class Surveyor {
 public:
  Surveyor(const Step& step, Memo& memo) : step_(step), memo_(memo), fields_(memo.fields) {}

  std::optional<Survey> run() {
    if (!query(help_is_due(), 0)) return std::nullopt;
    if (reading().rows.empty() && reading().find(Kind::kFieldRefused) != nullptr) {
      reading() = {};
      if (!query(true, 1)) return std::nullopt;
    }
    if (survey_.unanswered) return std::move(survey_);
    if (!ask_one_by_one() || !look_for_job() || !ask_driver_for_uuids()) return std::nullopt;
    return std::move(survey_);
  }

 private:
  Reading& reading() { return survey_.reading; }

  bool help_is_due() const {
    const int64_t age = step_.time() - memo_.fields_time;
    return fields_.empty() || memo_.fields_boot_id != step_.boot_id() || age < 0 ||
           age >= kDaySeconds;
  }

  bool query(bool with_help, unsigned attempt) {
    if (with_help && !read_help(attempt)) return false;
    if (survey_.unanswered) return true;
    const auto reply = step_.ask(smi::kQuery.id, fields_, attempt);
    if (!reply) return false;
    if (reply->done()) {
      reading().add(*reply, fields_);
      for (const std::string_view output : outputs_left_out(fields_)) {
        reading().notes.push_back("This driver has no field for " + std::string(output) +
                                  ", so that is not watched.");
      }
    } else {
      survey_.unanswered = reply;
    }
    return true;
  }

  // A help without fields is not judged: the query that follows tells what is wrong.
  bool read_help(unsigned attempt) {
    const auto help = step_.ask(smi::kHelp.id, "", attempt);
    if (!help) return false;
    if (!help->done() && help->status != GPUSONDE_REPLY_NOT_RUN) survey_.unanswered = help;
    const auto listed = smi::listed_fields(help->out);
    if (!listed.empty()) {
      memo_.fields = fields_ = choose_fields(listed, attempt > 0);
      memo_.fields_time = step_.time();
      memo_.fields_boot_id = step_.boot_id();
    } else if (fields_.empty()) {
      fields_ = choose_fields({}, false);
    }
    return true;
  }

  // Up to driver 560 or so, one lost card fails the whole query, but the others answer alone.
  bool ask_one_by_one() {
    if (!reading().rows.empty() || reading().find(Kind::kGpuLost) == nullptr ||
        reading().find(Kind::kNoDevices) != nullptr) {
      return true;
    }
    const auto list = step_.ask(smi::kList.id);
    if (!list) return false;
    std::vector<unsigned> indexes = smi::listed_indexes(list->out);
    if (indexes.empty()) {
      for (const Card& card : memo_.cards) indexes.push_back(card.index);
    }
    const std::set<unsigned> distinct(
        indexes.begin(), indexes.begin() + static_cast<long>(std::min(indexes.size(), kMostGpus)));
    bool complete = true;
    for (const unsigned index : distinct) {
      const auto reply = step_.ask(smi::kQueryOne.id, fields_ + " " + std::to_string(index));
      complete = complete && reply;
      if (reply && reply->done()) {
        reading().add(*reply, fields_);
      } else if (reply) {
        reading().problems.push_back("GPU " + std::to_string(index) +
                                     " could not be asked: " + std::string(reply->err));
      }
    }
    return complete;
  }

  bool look_for_job() {
    const auto is_absent = [&](const Card& card) { return !reading().has_row(card.uuid); };
    if (std::none_of(memo_.cards.begin(), memo_.cards.end(), is_absent)) return true;
    const auto cgroup = step_.ask(smi::kOwnCgroup.id);
    if (!cgroup) return false;
    survey_.inside_job = contains(cgroup->out, "slurm") && contains(cgroup->out, "/job_");
    return true;
  }

  bool ask_driver_for_uuids() {
    const auto& complaints = reading().complaints;
    const auto names_card = [](const smi::Complaint& one) { return !one.address.empty(); };
    if (std::none_of(complaints.begin(), complaints.end(), names_card)) return true;
    const auto information = step_.ask(smi::kDriverCards.id);
    if (!information) return false;
    survey_.uuids_by_address = smi::uuids_by_address(information->out);
    return true;
  }

  const Step& step_;
  Memo& memo_;
  std::string fields_;
  Survey survey_;
};

}  // namespace

std::optional<Survey> take_survey(const Step& step, Memo& memo) {
  return Surveyor(step, memo).run();
}

}  // namespace nvidia::gpus
