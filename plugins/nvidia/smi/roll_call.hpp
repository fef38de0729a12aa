// `nvidia-smi -L`, the one command that goes on past a lost card. Up to driver 560 or so, every
// other ends there, but answers for a list of the cards that are left.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plugin.hpp"
#include "smi/complaint.hpp"

namespace nvidia::smi {

struct RollCall {
  std::vector<unsigned> present;      // Their indexes, in order.
  std::vector<Complaint> complaints;  // Each about one card, with its index.

  bool has(Complaint::Kind kind) const;
};

RollCall read_roll_call(const Reply& reply);

// "0,1,2,4", for -i.
std::string index_list(const std::vector<unsigned>& indexes);

// Whether some collector has found in this run that a lost card stands in the way.
bool is_card_in_the_way(const Step& step);

// Asks `whole`, or `some` for the cards that are left. Empty while replies are awaited.
std::optional<Reply> ask_around_lost_cards(const Step& step, const gpusonde_template& whole,
                                           const gpusonde_template& some, unsigned flags = 0);

}  // namespace nvidia::smi
