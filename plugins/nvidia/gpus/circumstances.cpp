#include "gpus/circumstances.hpp"

#include <algorithm>

#include "smi/identity.hpp"
#include "smi/login.hpp"
#include "smi/roll_call.hpp"
#include "smi/templates.hpp"

namespace nvidia::gpus {

std::optional<Circumstances> look_into(const Step& step, smi::Table& table,
                                       const std::vector<KnownCard>& known) {
  using Kind = smi::Complaint::Kind;
  Circumstances found;
  const auto is_absent = [&](const KnownCard& card) { return table.find(card.uuid) == nullptr; };
  if (!table.unanswered && std::any_of(known.begin(), known.end(), is_absent)) {
    const auto cgroup = step.ask(smi::kOwnCgroup.id);
    if (!cgroup) return std::nullopt;
    found.inside_job = !smi::job_in(cgroup->out).empty();
    const smi::Complaint* cause = table.cause();
    if (!found.inside_job && (cause == nullptr || cause->kind == Kind::kNoDevices)) {
      // Only -L tells of a card that this account may not open.
      const auto list = step.ask(smi::kList.id, "", 0, GPUSONDE_ASK_FIRST);
      if (!list) return std::nullopt;
      for (smi::Complaint& one : smi::read_roll_call(*list).complaints) table.add(std::move(one));
      if (!list->done() && list->status != GPUSONDE_REPLY_REFUSED)
        table.problems.emplace_back(list->err);
    }
  }
  const auto names_card = [](const smi::Complaint& one) { return !one.address.empty(); };
  if (std::any_of(table.complaints.begin(), table.complaints.end(), names_card)) {
    const auto information = step.ask(smi::kDriverCards.id, "", 0, GPUSONDE_ASK_FIRST);
    if (!information) return std::nullopt;
    found.uuids_by_address = smi::uuids_by_address(information->out);
  }
  return found;
}

}  // namespace nvidia::gpus
