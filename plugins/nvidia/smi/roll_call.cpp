#include "smi/roll_call.hpp"

#include <algorithm>

#include "smi/templates.hpp"

namespace nvidia::smi {
namespace {

bool ends_at_lost_card(const Reply& reply) {
  if (!reply.done() || reply.exit_code == 0) return false;
  std::string_view text = trimmed(reply.out.empty() ? reply.err : reply.out);
  const auto complaint = complaint_in(take_until(text, '\n'));
  return complaint && complaint->kind == Complaint::Kind::kGpuLost &&
         !contains(text, "No devices") && !contains(text, "GPU-");
}

}  // namespace

bool RollCall::has(Complaint::Kind kind) const {
  return std::any_of(complaints.begin(), complaints.end(),
                     [&](const Complaint& one) { return one.kind == kind; });
}

RollCall read_roll_call(const Reply& reply) {
  RollCall call;
  unsigned next = 0;
  for (std::string_view text = reply.out; !text.empty() && next < kMostGpus;) {
    const std::string_view line = take_until(text, '\n');
    std::string_view rest = line;
    const auto index =
        take_word(rest) == "GPU" ? parse<unsigned>(take_until(rest, ':')) : std::nullopt;
    if (index && contains(rest, "(UUID: ")) {
      if (*index < next || *index >= kMostGpus) continue;
      call.present.push_back(*index);
      next = *index + 1;
    } else if (auto complaint = take_complaint(line, text);
               complaint && complaint->kind <= Complaint::Kind::kGpuDenied) {
      if (!complaint->index) complaint->index = next;
      call.complaints.push_back(std::move(*complaint));
      ++next;
    }
  }
  return call;
}

std::string index_list(const std::vector<unsigned>& indexes) {
  constexpr size_t kLongestList = 3900;  // The runner takes 4,000 bytes for an argument.
  std::string list;
  for (const unsigned index : indexes) {
    if (list.size() < kLongestList) list += (list.empty() ? "" : ",") + std::to_string(index);
  }
  return list;
}

bool is_card_in_the_way(const Step& step) {
  const auto reply = step.ask(kList.id, "", 0, GPUSONDE_ASK_PEEK);
  return reply && read_roll_call(*reply).has(Complaint::Kind::kGpuLost);
}

std::optional<Reply> ask_around_lost_cards(const Step& step, const gpusonde_template& whole,
                                           const gpusonde_template& some, unsigned flags) {
  if (!is_card_in_the_way(step)) {
    const auto reply = step.ask(whole.id, "", 0, flags);
    if (!reply || !ends_at_lost_card(*reply)) return reply;
  }
  const auto list = step.ask(kList.id, "", 0, flags);
  if (!list) return std::nullopt;
  if (const RollCall call = read_roll_call(*list); !call.present.empty()) {
    const auto reply = step.ask(some.id, index_list(call.present), 0, flags);
    if (!reply || reply->status != GPUSONDE_REPLY_REFUSED) return reply;
  }
  return step.ask(whole.id, "", 0, flags);
}

}  // namespace nvidia::smi
