// The memo's entry "licences" has each card's status by its UUID.
#include "health/licence.hpp"

#include <algorithm>

#include "health/sections.hpp"
#include "smi/chore.hpp"
#include "smi/identity.hpp"

namespace nvidia::health {
namespace {

// While a card has no licence, so that its alert ends soon after it gets one.
constexpr double kSecondsUntilRetry = 600;

void take_licences(const Reply& reply, const std::vector<CardHealth>& cards, Entry& known) {
  const auto sections = read_sections(reply.out);
  const bool has_failed = !reply.done() || reply.exit_code != 0 || sections.empty();
  known.set_flag("failed", has_failed);
  for (const CardHealth& card : cards) {
    const auto section = sections.find(card.word(kAddress));
    if (section == sections.end()) continue;
    // "Licensed (Expiry: ...)", "Unlicensed (Restricted)"
    std::string_view status = section->second.text("License Status");
    known.set(card.uuid, take_until(status, '(').substr(0, 60));
  }
}

}  // namespace

bool add_licences(const Step& step, std::vector<CardHealth>& cards, Entries& memo) {
  const auto is_virtual = [](const CardHealth& card) {
    return smi::is_virtual_gpu(card.word(kModel));
  };
  if (!step.watch_enabled("vgpu-licence") || std::none_of(cards.begin(), cards.end(), is_virtual))
    return true;
  Entry& known = memo["licences"];
  const bool is_unsettled =
      known.has("failed") || std::any_of(cards.begin(), cards.end(), [&](const CardHealth& card) {
        return known.text(card.uuid) == "Unlicensed";
      });
  smi::Chore chore(step, known, is_unsettled ? kSecondsUntilRetry : smi::Chore::kDaySeconds);
  if (just_booted(step)) {
    step.remark(GPUSONDE_REMARK_NOTE, "The vGPU licence is not checked yet, just after a boot.");
    return true;
  }
  if (chore.is_due()) {
    const auto reply = step.ask(kLicences.id, "", 0, chore.flags() | GPUSONDE_ASK_BRIEFLY);
    if (!reply) return false;
    if (reply->status == GPUSONDE_REPLY_REFUSED) {
      smi::note_older_key(step, "the vGPU licence");
    } else if (reply->status == GPUSONDE_REPLY_NOT_RUN) {
      chore.put_off();
      if (chore.is_overdue()) known.set_flag("failed", true);
    } else {
      chore.finish();
      take_licences(*reply, cards, known);
    }
  }
  if (known.has("failed")) {
    step.remark(GPUSONDE_REMARK_PROBLEM,
                "The vGPU licence is not checked: nvidia-smi -q failed, or had no time. Run it on "
                "the host to see why.");
  }
  for (CardHealth& card : cards) {
    card.read(kLicence, known.text(card.uuid));
    if (is_virtual(card) && !known.has(card.uuid) && !known.has("failed") && !chore.is_due())
      step.remark(GPUSONDE_REMARK_NOTE, "Not checked: the vGPU licence. nvidia-smi gives none.");
  }
  return true;
}

}  // namespace nvidia::health
