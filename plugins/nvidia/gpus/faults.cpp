#include "gpus/faults.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "smi/advice.hpp"
#include "smi/identity.hpp"

namespace nvidia::gpus {
namespace {

using smi::Complaint;

using smi::name_of;

constexpr smi::Advice kReset{smi::kReset};

// One failed read is seen on healthy cards; this many of the seven measurements is not.
constexpr unsigned kReadErrorsOfSickCard = 3;

std::string uuid_at(const Sighting& seen, const std::string& address) {
  const auto known = seen.circumstances.uuids_by_address.find(address);
  return known == seen.circumstances.uuids_by_address.end() ? "" : known->second;
}

std::string instance_of(const Complaint& complaint, const std::string& uuid) {
  if (!uuid.empty()) return uuid;
  if (!complaint.address.empty()) return complaint.address;
  return complaint.index ? "index-" + std::to_string(*complaint.index) : GPUSONDE_HOST_INSTANCE;
}

struct Loss {
  const Complaint* complaint;
  std::string uuid;
};

// The error names no UUID. The driver may, or the index, or the card is the only one unaccounted
// for.
std::vector<Loss> identify_losses(const Sighting& seen, const std::vector<KnownCard>& cards) {
  std::vector<const KnownCard*> absent;
  for (const KnownCard& card : cards) {
    if (seen.table.find(card.uuid) == nullptr) absent.push_back(&card);
  }
  // A card that was absent before has left its index to another.
  const auto is_newly_absent = [](const KnownCard* card) { return !card->was_absent; };
  if (std::any_of(absent.begin(), absent.end(), is_newly_absent))
    std::erase_if(absent, std::not_fn(is_newly_absent));
  std::vector<Loss> losses;
  for (const Complaint& complaint : seen.table.complaints) {
    if (complaint.kind != Complaint::Kind::kGpuLost) continue;
    std::string uuid = uuid_at(seen, complaint.address);
    const auto has_index = [&](const KnownCard* card) { return complaint.index == card->index; };
    if (uuid.empty() && std::count_if(absent.begin(), absent.end(), has_index) == 1) {
      uuid = (*std::find_if(absent.begin(), absent.end(), has_index))->uuid;
    }
    std::erase_if(absent, [&](const KnownCard* card) { return card->uuid == uuid; });
    losses.push_back({&complaint, std::move(uuid)});
  }
  const auto is_unnamed = [](const Loss& loss) { return loss.uuid.empty(); };
  if (absent.size() == 1 && seen.table.problems.empty() &&
      std::count_if(losses.begin(), losses.end(), is_unnamed) == 1) {
    std::find_if(losses.begin(), losses.end(), is_unnamed)->uuid = absent.front()->uuid;
  }
  return losses;
}

void report_row(const Step& step, const Row& row, const std::vector<KnownCard>& cards) {
  const auto report = [&](const char* words, const smi::Advice& advice) {
    const std::string uuid(row.uuid);
    smi::report(step,
                {kFault, uuid, GPUSONDE_LEVEL_CRITICAL, name_of(row.index(), uuid, "") + words,
                 nullptr, "sick " + uuid},
                advice);
  };
  const bool has_no_readings =
      !row.serves(kTemperature) && !row.serves(kPower) && !row.serves(kMemoryUsed);
  const KnownCard* known = row.serves(kTemperature) ? nullptr : find_card(cards, row.uuid);
  if (row.alarm == smi::Placeholder::kLost) {
    report(" is lost: nvidia-smi shows [GPU is lost]", smi::draining(smi::kReboot));
  } else if (row.alarm == smi::Placeholder::kNeedsReset) {
    report(" needs a reset: nvidia-smi shows [GPU requires reset]", kReset);
  } else if (row.read_errors >= kReadErrorsOfSickCard || (row.read_errors > 1 && has_no_readings)) {
    report(" gives errors in place of most of its readings", kReset);
  } else if (known != nullptr && known->had_readings && has_no_readings) {
    report(" has stopped reporting its temperature, power and memory", kReset);
  } else if (row.has_corrupt_cell) {
    step.report({kFault, std::string(row.uuid), GPUSONDE_LEVEL_WARNING,
                 name_of(row.index(), row.uuid) + " has a corrupt infoROM", smi::kRepairInforom});
  } else if (known != nullptr && known->had_readings &&
             row.cells[kTemperature].kind == GPUSONDE_CELL_ABSENT) {
    step.remark(GPUSONDE_REMARK_NOTE, row.label() + " has stopped reporting its temperature.");
  }
}

void report_inforom(const Step& step, const Sighting& seen, const Complaint& complaint) {
  const std::vector<Row>& rows = seen.rows;
  std::string uuid = uuid_at(seen, complaint.address);
  if (uuid.empty() && rows.size() == 1 && seen.table.complaints.size() == 1) uuid = rows[0].uuid;
  std::optional<unsigned> index;
  for (const Row& row : rows) {
    if (row.uuid == uuid) index = row.index();
  }
  step.report(
      {kFault, instance_of(complaint, uuid), GPUSONDE_LEVEL_WARNING,
       name_of(index, uuid, complaint.address) + " has a corrupt infoROM: " + complaint.words,
       smi::kRepairInforom});
}

}  // namespace

LostCards report_lost_cards(const Step& step, const Sighting& seen,
                            const std::vector<KnownCard>& cards) {
  LostCards lost;
  if (seen.table.find(Complaint::Kind::kGpuLost) == nullptr) return lost;
  for (const auto& [complaint, uuid] : identify_losses(seen, cards)) {
    const KnownCard* known = find_card(cards, uuid);
    const auto index = complaint->index || known == nullptr ? complaint->index : known->index;
    const std::string instance = instance_of(*complaint, uuid);
    smi::report(
        step,
        {kFault, instance, GPUSONDE_LEVEL_CRITICAL,
         name_of(index, uuid, complaint->address) + complaint->state + ": " + complaint->words,
         nullptr, instance, 0, false, smi::flags_of_gone_card(instance)},
        complaint->advice);
    if (index) step.fact(instance, GPUSONDE_FACT_IDENTITY, "index", "GPU", std::to_string(*index));
    if (uuid.empty()) {
      ++lost.unnamed;
    } else {
      lost.uuids.insert(uuid);
    }
  }
  return lost;
}

void report_sick_cards(const Step& step, const Sighting& seen,
                       const std::vector<KnownCard>& cards) {
  for (const Row& row : seen.rows) report_row(step, row, cards);
  for (const Complaint& complaint : seen.table.complaints) {
    if (complaint.kind == Complaint::Kind::kInforomCorrupt) report_inforom(step, seen, complaint);
  }
}

}  // namespace nvidia::gpus
