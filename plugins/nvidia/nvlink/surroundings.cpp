#include "nvlink/surroundings.hpp"

#include <array>
#include <map>

#include "smi/identity.hpp"
#include "smi/query.hpp"

namespace nvidia::nvlink {
namespace {

constexpr std::array<std::string_view, 2> kMigFields{"mig.mode.current", "pci.bus_id"};

std::string choose_mig_fields(const smi::Listed& listed, bool /*was_refused*/) {
  return smi::listed_among(kMigFields, listed);
}

constexpr smi::Query kMigQuery{choose_mig_fields, true, std::span(kMigFields).last(1)};

}  // namespace

bool find_mig(const Step& step, std::vector<CardLinks>& cards, Surroundings& around, Entry& query) {
  if (!step.wait_for("health")) return false;
  std::map<std::string_view, std::string> addresses;  // By UUID.
  std::set<std::string_view> in_mig_mode;
  for (size_t n = 0; step.needed_instance("health", n) != nullptr; ++n) {
    const char* uuid = step.needed_instance("health", n);
    addresses[uuid] = step.needed_text("health", n, "pci-address");
    if (step.needed_text("health", n, "mig-mode") == "enabled") in_mig_mode.insert(uuid);
  }
  if (step.needed_instance("health", 0) == nullptr) {
    const auto table = smi::query_alone(step, kMigQuery, query);
    if (!table) return false;
    around.knows_modes = !table->rows.empty() || !table->unanswered ||
                         table->unanswered->status == GPUSONDE_REPLY_REFUSED;
    for (const smi::Table::Row& row : table->rows) {
      addresses[row.uuid] = smi::pci_address_in(table->cell(row, kMigFields[1]));
      if (table->cell(row, kMigFields[0]) == "Enabled") in_mig_mode.insert(row.uuid);
    }
  }
  std::set<std::string_view> card_addresses;
  for (const auto& [uuid, address] : addresses) card_addresses.insert(address);
  for (CardLinks& card : cards) {
    for (const auto& [link, address] : card.ends) {
      if (!card_addresses.contains(address) && !card_addresses.contains(""))
        around.has_far_switch = true;
    }
    card.is_in_mig_mode = card.is_in_mig_mode || in_mig_mode.contains(card.uuid);
    if (card.is_in_mig_mode) around.mig_addresses.insert(addresses[card.uuid]);
  }
  return true;
}

}  // namespace nvidia::nvlink
