#include "probe/ledger.hpp"

#include <tuple>

namespace gpusonde {

const gpusonde_reply* Ledger::ask(const Template& pattern, std::string_view arguments,
                                  unsigned attempt) {
  const auto known = entries_.find({pattern.id, arguments, attempt});
  if (known != entries_.end()) return known->second.view.size == 0 ? nullptr : &known->second.view;
  queued_.push_back({&pattern, std::string(arguments)});
  waiting_.push_back(&entries_[{pattern.id, arguments_.emplace_front(arguments), attempt}]);
  return nullptr;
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
