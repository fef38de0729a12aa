#include "smi/query.hpp"

#include <algorithm>

#include "smi/help.hpp"
#include "smi/roll_call.hpp"
#include "smi/templates.hpp"

namespace nvidia::smi {
namespace {

// A shared query that has failed twice in a row is not tried again before this many runs.
constexpr double kRunsApart = 10;

std::string joined_fields(std::string_view first, std::string_view second) {
  const Table known{std::string(first)};
  std::string fields;
  fields.reserve(first.size() + second.size() + 1);
  fields = first;
  while (!second.empty()) {
    const std::string_view name = take_until(second, ',');
    if (!known.has(name)) (fields += ',') += name;
  }
  return fields;
}

std::string fields_without(std::string_view fields, std::string_view unwanted) {
  const Table left_out{std::string(unwanted)};
  std::string kept;
  while (!fields.empty()) {
    const std::string_view name = take_until(fields, ',');
    if (!left_out.has(name)) kept.append(kept.empty() ? "" : ",").append(name);
  }
  return kept;
}

bool is_field_refused(const Table& table) {
  return table.rows.empty() && table.find(Complaint::Kind::kFieldRefused) != nullptr;
}

bool has_status(const Table& table, gpusonde_reply_status status) {
  return table.unanswered && table.unanswered->status == status;
}

// Whether asking for fewer fields would tell no more.
bool is_conclusive(const Table& table) {
  return table.problems.empty() && !is_field_refused(table) &&
         (!table.rows.empty() || !table.complaints.empty());
}

// Each method that gives a bool returns false while it waits for a reply.
class Inquiry {
 public:
  enum class Role { kAlone, kLeader, kFollower };

  Inquiry(const Step& step, const Query& own, const Query* partner, Role role, Entry& known,
          unsigned flags)
      : step_(step), own_(own), partner_(partner), role_(role), known_(known), flags_(flags) {}

  std::optional<Table> run() {
    if (!is_field_list(known_.text("fields"))) known_ = {};
    if (!is_field_list(known_.text("partner"))) known_.set("partner", "");
    if (!try_once()) return std::nullopt;
    if (is_field_refused(table_)) {
      attempt_ = 1;
      if (!try_once()) return std::nullopt;
    }
    if (role_ == Role::kLeader) count_runs_apart();
    table_.follows_hung_query = has_joint_hung_;
    if (own_.needs_help && !known_.has("fields") && !table_.rows.empty())
      table_.problems.emplace_back("nvidia-smi's help lists no fields.");
    return std::move(table_);
  }

 private:
  bool try_once() {
    const std::optional<Reply> help = ask_help();
    if (is_waiting_) return false;
    if (help && !learn_fields(*help)) return true;
    if (role_ != Role::kAlone && known_.has("partner") && !known_.has("apart")) {
      if (!ask_jointly()) return false;
      const bool is_out_of_time =
          role_ == Role::kLeader && has_status(table_, GPUSONDE_REPLY_NOT_RUN);
      if (is_conclusive(table_)) known_.set_flag("split", false);
      if (is_conclusive(table_) || is_out_of_time || (attempt_ == 0 && is_field_refused(table_)))
        return true;
      has_split_ = !has_status(table_, GPUSONDE_REPLY_REFUSED);
      has_joint_hung_ = has_status(table_, GPUSONDE_REPLY_HUNG);
    }
    // Without a help, the plainest query tells what is wrong.
    const std::string fields =
        known_.has("fields") ? std::string(known_.text("fields")) : own_.choose({}, false);
    return ask_as_any_release(fields, own_, flags_);
  }

  // Those that have added fields. Lists that were chosen before the last of them lack its fields.
  double releases() const {
    return static_cast<double>(own_.later_fields.size() +
                               (partner_ == nullptr ? 0 : partner_->later_fields.size()));
  }

  // Empty if the help is not needed, or has not come.
  std::optional<Reply> ask_help() {
    const bool is_needed = attempt_ > 0 || !is_of_this_boot(known_, step_) ||
                           known_.number("releases").value_or(0) < releases() ||
                           (role_ != Role::kAlone && !known_.has("partner"));
    if (!is_needed && is_fresh(known_, step_)) {
      if (role_ != Role::kFollower) return std::nullopt;
      return step_.ask(kHelp.id, "", 0, GPUSONDE_ASK_PEEK);  // To choose as the leader has.
    }
    auto help = step_.ask(kHelp.id, "", attempt_,
                          flags_ | (is_needed ? 0U : unsigned{GPUSONDE_ASK_IF_QUICK}));
    is_waiting_ = !help;
    return help;
  }

  // Returns whether there is any point in a query.
  bool learn_fields(const Reply& help) {
    const bool was_left_out =
        help.status == GPUSONDE_REPLY_NOT_RUN || help.status == GPUSONDE_REPLY_REFUSED;
    if (!help.done() && !(was_left_out && known_.has("fields"))) {
      table_ = Table();
      table_.add(help);
      return false;
    }
    if (const Listed listed = listed_fields(help.out); !listed.empty()) {
      known_.set("fields", own_.choose(listed, attempt_ > 0));
      known_.set("partner", partner_ == nullptr ? "" : partner_->choose(listed, attempt_ > 0));
      known_.set_number("releases", releases());
      stamp(known_, step_);
    }
    return true;
  }

  bool ask_jointly() {
    const std::string_view own = known_.text("fields");
    const std::string_view partner = known_.text("partner");
    const bool leads = role_ == Role::kLeader;
    const std::string fields = leads ? joined_fields(own, partner) : joined_fields(partner, own);
    if (is_field_list(fields) &&
        (leads ? ask_as_any_release(fields, *partner_, flags_ | GPUSONDE_ASK_BRIEFLY)
               : ask_as_any_release(fields, own_, GPUSONDE_ASK_PEEK)))
      return true;
    table_ = Table();
    return !leads || !is_field_list(fields);
  }

  bool ask_as_any_release(std::string fields, const Query& query, unsigned flags) {
    if (!ask_rows(fields, flags)) return false;
    for (const std::string_view later : query.later_fields) {
      if (!has_status(table_, GPUSONDE_REPLY_REFUSED)) break;
      fields = fields_without(fields, later);
      if (!ask_rows(fields, flags)) return false;
    }
    return true;
  }

  bool ask_rows(const std::string& fields, unsigned flags) {
    const auto reply = step_.ask(kQuery.id, fields, attempt_, flags);
    if (!reply) return false;
    table_ = Table(fields);
    table_.add(*reply);
    const bool one_failed_all = table_.rows.empty() &&
                                table_.find(Complaint::Kind::kGpuLost) != nullptr &&
                                table_.find(Complaint::Kind::kNoDevices) == nullptr;
    if (!one_failed_all && !table_.has_nameless_row) return true;

    const auto list = step_.ask(kList.id, "", 0, flags & ~unsigned{GPUSONDE_ASK_BRIEFLY});
    if (!list) return false;
    RollCall call = read_roll_call(*list);
    for (Complaint& complaint : call.complaints) table_.add(std::move(complaint));
    return !table_.rows.empty() || call.present.empty() || ask_the_others(call.present, flags);
  }

  bool ask_the_others(const std::vector<unsigned>& indexes, unsigned flags) {
    const std::string before = table_.fields() + " ";
    const auto reply = step_.ask(kQuerySome.id, before + index_list(indexes), attempt_, flags);
    if (!reply) return false;
    // Neither an older key line nor a very old driver takes a list.
    const bool is_rejected = reply->done() ? reply->exit_code != 0 && !contains(reply->out, "GPU")
                                           : reply->status == GPUSONDE_REPLY_REFUSED;
    if (!is_rejected) {
      table_.add(*reply);
      return true;
    }
    for (const unsigned index : indexes) {
      const auto one = step_.ask(kQueryOne.id, before + std::to_string(index), attempt_, flags);
      if (!one) return false;
      table_.add(*one);
      if (!one->done()) break;
    }
    return true;
  }

  // One failure may have been a slow moment, or the driver's fault and not the follower's fields'.
  void count_runs_apart() {
    double runs = std::min(known_.number("apart").value_or(0), kRunsApart);
    if (has_split_) {
      runs = known_.has("split") ? kRunsApart : 1;
      known_.set_flag("split", true);
    } else if (!table_.unanswered) {
      --runs;
    }
    known_.set_number("apart", runs > 0 ? std::optional(runs) : std::nullopt);
  }

  const Step& step_;
  const Query& own_;
  const Query* partner_;
  Role role_;
  Entry& known_;
  unsigned flags_;
  unsigned attempt_ = 0;
  bool is_waiting_ = false;
  bool has_split_ = false;
  bool has_joint_hung_ = false;
  Table table_;
};

}  // namespace

std::string listed_among(std::span<const std::string_view> wanted, const Listed& listed) {
  std::string fields = "index,uuid,";
  for (std::string_view names : wanted) {
    while (!names.empty()) {
      const std::string_view name = take_until(names, '|');
      if (!listed.contains(name)) continue;
      fields.append(name) += ',';
      break;
    }
  }
  return fields + "name";
}

std::optional<Table> query_alone(const Step& step, const Query& query, Entry& known,
                                 unsigned flags) {
  return Inquiry(step, query, nullptr, Inquiry::Role::kAlone, known, flags).run();
}

std::optional<Table> query_as_leader(const Step& step, const Query& query, const Query& follower,
                                     Entry& known) {
  return Inquiry(step, query, &follower, Inquiry::Role::kLeader, known, GPUSONDE_ASK_FIRST).run();
}

std::optional<Table> query_as_follower(const Step& step, const Query& query, const Query& leader,
                                       Entry& known) {
  return Inquiry(step, query, &leader, Inquiry::Role::kFollower, known, GPUSONDE_ASK_LAST).run();
}

}  // namespace nvidia::smi
