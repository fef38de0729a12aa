#include "health/bus_count.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "smi/advice.hpp"
#include "smi/identity.hpp"
#include "smi/login.hpp"
#include "smi/roll_call.hpp"
#include "smi/templates.hpp"

namespace nvidia::health {
namespace {

using Kind = smi::Complaint::Kind;

struct Unlisted {
  std::string address;
  std::string uuid;
  std::optional<unsigned> index;
};

Unlisted as_remembered(const std::string& address, const Entries& memo) {
  for (const auto& [uuid, known] : memo) {
    if (known.text("address") == address)
      return {address, uuid, parse<unsigned>(known.text("index"))};
  }
  return {address, "", {}};
}

std::vector<Unlisted> find_unlisted(const Step& step, const smi::Bus& bus,
                                    const std::vector<CardHealth>& cards, const Entries& memo) {
  std::set<std::string_view> listed;
  for (const CardHealth& card : cards) listed.insert(card.word(kAddress));
  std::vector<Unlisted> unlisted;
  size_t found = 0;
  for (const auto& [address, device] : bus) {
    found += listed.count(address);
    const bool is_anothers = !device.driver.empty() && device.driver != "nvidia";
    if (!device.is_gpu() || device.is_virtual || is_anothers || listed.contains(address)) continue;
    Unlisted card = as_remembered(address, memo);
    // The driver leaves alone a display card that is too old for it.
    if (device.kind == smi::BusDevice::Kind::kDisplay && device.driver.empty() &&
        card.uuid.empty() && !cards.empty()) {
      step.remark(GPUSONDE_REMARK_NOTE,
                  "The NVIDIA display card at PCI " + address + " has no driver.");
    } else {
      unlisted.push_back(std::move(card));
    }
  }
  // A listed card whose address is not known may be any of them.
  if (unlisted.size() <= cards.size() - std::min(found, cards.size())) unlisted.clear();
  return unlisted;
}

// Whether nvidia-smi has listed all that it can see.
bool has_counted(const smi::Table& table) {
  const auto is_about_cards = [](const smi::Complaint& one) {
    return one.kind == Kind::kGpuLost || one.kind == Kind::kNoDevices ||
           one.kind == Kind::kInforomCorrupt;
  };
  return !table.unanswered && (table.problems.empty() || table.find(Kind::kNoDevices) != nullptr) &&
         std::all_of(table.complaints.begin(), table.complaints.end(), is_about_cards) &&
         (!table.rows.empty() || table.find(Kind::kNoDevices) != nullptr);
}

// A query leaves out in silence a card that this account may not open.
void leave_out_denied(const Step& step, const Reply& list, std::vector<Unlisted>& unlisted) {
  for (const smi::Complaint& one : smi::read_roll_call(list).complaints) {
    if (one.kind != Kind::kGpuDenied) continue;
    std::erase_if(unlisted, [&](const Unlisted& card) { return card.address == one.address; });
    step.remark(GPUSONDE_REMARK_PROBLEM, one.words + ". " + one.advice.words);
  }
}

void report(const Step& step, const smi::Table& table, const std::vector<Unlisted>& unlisted) {
  const smi::Complaint* none = table.find(Kind::kNoDevices);
  if (none != nullptr && table.find(Kind::kGpuLost) == nullptr) {
    std::string addresses;
    for (const Unlisted& card : unlisted)
      addresses += (addresses.empty() ? "" : ", ") + card.address;
    return step.report({kBusCount, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_CRITICAL,
                        "The driver has started none of the GPUs on the bus (PCI " +
                            excerpt(addresses) + "): " + none->words});
  }
  for (const Unlisted& card : unlisted) {
    const std::string& instance = card.uuid.empty() ? card.address : card.uuid;
    step.report({kBusCount, instance, GPUSONDE_LEVEL_CRITICAL,
                 smi::name_of(card.index, card.uuid, card.address) +
                     " is on the PCI bus, but nvidia-smi does not list it",
                 nullptr, instance, 0, false, smi::flags_of_gone_card(instance)});
  }
}

}  // namespace

bool judge_bus_count(const Step& step, const smi::Bus& bus, const smi::Table& table,
                     const std::vector<CardHealth>& cards, const Entries& memo) {
  const auto hold = [&](const char* why) {
    if (why != nullptr) step.remark(GPUSONDE_REMARK_NOTE, why);
    step.report({kBusCount, "", GPUSONDE_LEVEL_UNKNOWN});
    return true;
  };
  if (!step.watch_enabled(kBusCount) || !has_counted(table)) return hold(nullptr);
  std::vector<Unlisted> unlisted = find_unlisted(step, bus, cards, memo);
  if (unlisted.empty()) {
    step.report({kBusCount, GPUSONDE_HOST_INSTANCE, GPUSONDE_LEVEL_OK});
    return true;
  }
  if (just_booted(step))
    return hold("Not all GPUs on the PCI bus are listed yet, just after a boot.");

  const auto confines = step.ask(smi::kConfines.id);
  const auto cgroup = step.ask(smi::kOwnCgroup.id);
  const auto information = step.ask(smi::kInformation.id);
  if (!confines || !cgroup || !information) return false;
  if (!confines->done()) return hold(nullptr);
  if (!confines->out.empty() || !job_in(cgroup->out).empty()) {
    return hold(
        "The login is inside a job or a container, so the GPUs on the bus are not counted.");
  }
  const auto uuids = smi::uuids_by_address(information->out);
  auto excluded = smi::information_by_address(information->out, "GPU Excluded:");
  std::erase_if(unlisted, [&](const Unlisted& card) { return excluded[card.address] == "Yes"; });
  if (unlisted.empty()) return true;
  const auto list = step.ask(smi::kList.id);
  if (!list) return false;
  if (!list->done() && list->status != GPUSONDE_REPLY_REFUSED) {
    step.remark(GPUSONDE_REMARK_PROBLEM,
                "Not all GPUs on the PCI bus are listed. " + std::string(list->err));
    return hold(nullptr);
  }
  leave_out_denied(step, *list, unlisted);
  for (Unlisted& card : unlisted) {
    const auto uuid = uuids.find(card.address);
    if (uuid != uuids.end()) card.uuid = uuid->second;
  }
  if (!unlisted.empty()) report(step, table, unlisted);
  return true;
}

}  // namespace nvidia::health
