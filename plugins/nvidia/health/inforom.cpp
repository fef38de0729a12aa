#include "health/inforom.hpp"

#include <algorithm>
#include <set>

#include "smi/chore.hpp"
#include "smi/identity.hpp"

namespace nvidia::health {
namespace {

constexpr int kCorruptExitCode = 14;
constexpr double kSecondsUntilRevalidation = 3600;

// Returns why nothing can be said, or nothing.
std::string take_validation(const Reply& reply, const std::vector<CardHealth>& cards,
                            Entries& memo) {
  if (!reply.done()) return std::string(reply.err);
  // The warnings follow the table's last rule. Above it, a process's name could imitate one.
  const size_t last_rule = reply.out.rfind("---+");
  if (last_rule == std::string_view::npos ||
      (reply.exit_code != 0 && reply.exit_code != kCorruptExitCode)) {
    return "nvidia-smi printed no whole table (exit code " + std::to_string(reply.exit_code) + ").";
  }
  std::set<std::string> addresses;
  for (std::string_view text = reply.out.substr(last_rule); !text.empty();) {
    const std::string_view line = take_until(text, '\n');
    if (contains(line, "infoROM is corrupted")) addresses.insert(smi::pci_address_in(line));
  }
  const auto is_named = [&](const CardHealth& card) {
    return addresses.contains(card.word(kAddress));
  };
  const bool may_be_any =
      reply.exit_code == kCorruptExitCode && std::none_of(cards.begin(), cards.end(), is_named);
  for (const CardHealth& card : cards)
    memo[card.uuid].set("corrupt", is_named(card) ? "yes" : may_be_any ? "perhaps" : "");
  return {};
}

}  // namespace

bool validate_inforoms(const Step& step, const smi::Table& table,
                       const std::vector<CardHealth>& cards, Entries& memo) {
  // A guest has no infoROM, and the table ends at a lost card.
  const auto is_virtual = [](const CardHealth& card) {
    return smi::is_virtual_gpu(card.word(kModel));
  };
  if (!step.watch_enabled("inforom") || std::all_of(cards.begin(), cards.end(), is_virtual) ||
      table.find(smi::Complaint::Kind::kGpuLost) != nullptr)
    return true;
  Entry& known = memo["validation"];
  // `learn_places` has not yet seen a card that is new, or was forgotten.
  const auto is_new = [&](const CardHealth& card) { return !memo[card.uuid].has("index"); };
  if (std::any_of(cards.begin(), cards.end(), is_new)) known.set("time", "");
  const double life = known.has("failure") ? kSecondsUntilRevalidation : smi::Chore::kDaySeconds;
  if (smi::Chore chore(step, known, life); chore.is_due()) {
    const auto reply = step.ask(kValidation.id, "", 0, chore.flags() | GPUSONDE_ASK_BRIEFLY);
    if (!reply) return false;
    if (reply->status == GPUSONDE_REPLY_REFUSED) {
      smi::note_older_key(step, "the infoROM");
      return true;
    }
    if (reply->status == GPUSONDE_REPLY_NOT_RUN) {
      chore.put_off();
      if (chore.is_overdue())
        known.set("failure", "The host is slow, and no run has had time for this check yet.");
    } else {
      chore.finish();
      known.set("failure", take_validation(*reply, cards, memo));
    }
  }
  if (known.has("failure")) {
    step.remark(GPUSONDE_REMARK_NOTE,
                "Not checked: the infoROM. " + excerpt(known.text("failure")));
  }
  return true;
}

}  // namespace nvidia::health
