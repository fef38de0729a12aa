#include "gpus/circumstances.hpp"

#include <algorithm>

#include "smi/bus.hpp"
#include "smi/identity.hpp"
#include "smi/login.hpp"
#include "smi/roll_call.hpp"
#include "smi/templates.hpp"

namespace nvidia::gpus {
namespace {

bool finds_nothing(const smi::Table& table) {
  using Kind = smi::Complaint::Kind;
  const smi::Complaint* cause = table.rows.empty() ? table.cause() : nullptr;
  return cause != nullptr &&
         (cause->kind == Kind::kProgramMissing || cause->kind == Kind::kNoDevices ||
          cause->kind == Kind::kDriverNotLoaded);
}

// A card that is handed to a guest is not the host's.
bool shows_no_card(const Reply& bus) {
  return smi::is_whole_reading(bus) &&
         std::ranges::none_of(smi::read_bus(bus.out), [](const auto& entry) {
           return entry.second.is_gpu() && !entry.second.driver.starts_with("vfio");
         });
}

}  // namespace

std::optional<Circumstances> look_into(const Step& step, smi::Table& table,
                                       const std::vector<KnownCard>& known) {
  using Kind = smi::Complaint::Kind;
  Circumstances found;
  const auto is_absent = [&](const KnownCard& card) { return table.find(card.uuid) == nullptr; };
  if (!table.unanswered && std::any_of(known.begin(), known.end(), is_absent)) {
    const auto cgroup = step.ask(smi::kOwnCgroup.id);
    if (!cgroup) return std::nullopt;
    found.inside_job = !job_in(cgroup->out).empty();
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
  if (known.empty() && finds_nothing(table)) {
    const auto bus = step.ask(smi::kBus.id);
    if (!bus) return std::nullopt;
    found.has_no_card = shows_no_card(*bus);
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
