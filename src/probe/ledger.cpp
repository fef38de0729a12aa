#include "probe/ledger.hpp"

namespace gpusonde {

const gpusonde_reply* Ledger::ask(const Template& pattern, std::string arguments,
                                  unsigned attempt) {
  const auto [place, is_new] = entries_.try_emplace({pattern.id, arguments, attempt});
  Entry& entry = place->second;
  if (is_new) {
    queued_.push_back({&pattern, std::move(arguments)});
    waiting_.push_back(&entry);
  }
  return entry.view.size == 0 ? nullptr : &entry.view;
}

void Ledger::answer_queued(std::vector<Reply> replies) {
  for (size_t i = 0; i < waiting_.size(); ++i) {
    const Reply& reply = waiting_[i]->reply = std::move(replies.at(i));
    waiting_[i]->view = {sizeof(gpusonde_reply),
                         static_cast<gpusonde_reply_status>(reply.status),
                         reply.exit_code,
                         {reply.out.data(), reply.out.size()},
                         {reply.err.data(), reply.err.size()}};
  }
  queued_.clear();
  waiting_.clear();
}

}  // namespace gpusonde
