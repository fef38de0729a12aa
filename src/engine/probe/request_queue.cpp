#include "engine/probe/request_queue.hpp"

#include <tuple>

namespace gpusonde {
namespace {

int rank_of(unsigned flags) {
  if ((flags & GPUSONDE_ASK_FIRST) != 0) return 0;
  if ((flags & GPUSONDE_ASK_OVERDUE) != 0) return 1;
  if ((flags & GPUSONDE_ASK_SOON) != 0) return 2;
  return (flags & GPUSONDE_ASK_LAST) == 0 ? 3 : 4;
}

}  // namespace

const gpusonde_reply* RequestQueue::ask(const Template& pattern, std::string_view arguments,
                                        unsigned attempt, unsigned flags) {
  auto known = entries_.find({pattern.id, arguments, attempt});
  if (known != entries_.end() && known->second.view.size != 0) return &known->second.view;
  if ((flags & GPUSONDE_ASK_PEEK) != 0) return nullptr;
  if (known == entries_.end()) {
    const std::string_view kept = arguments_.emplace_front(arguments);
    known =
        entries_
            .emplace(std::tuple(std::string_view(pattern.id), kept, attempt), Entry{&pattern, kept})
            .first;
  }
  Entry& entry = known->second;
  if (!entry.is_queued || rank_of(flags) < rank_of(entry.flags)) entry.flags = flags;
  if (!entry.is_queued) queue_.push_back(&entry);
  entry.is_queued = true;
  return nullptr;
}

void RequestQueue::clear_queue() {
  for (Entry* entry : queue_) entry->is_queued = false;
  queue_.clear();
}

std::vector<Request> RequestQueue::take_next() {
  const Entry* urgent = nullptr;
  for (Entry* entry : queue_) {
    entry->is_queued = false;
    if (entry->pattern->may_hang &&
        (urgent == nullptr || rank_of(entry->flags) < rank_of(urgent->flags)))
      urgent = entry;
  }
  std::erase_if(queue_, [&](const Entry* one) { return one->pattern->may_hang && one != urgent; });
  std::vector<Request> requests;
  requests.reserve(queue_.size());
  for (const Entry* entry : queue_) {
    const auto has = [&](unsigned flags) { return entry == urgent && (entry->flags & flags) != 0; };
    requests.push_back({entry->pattern, std::string(entry->arguments), has(GPUSONDE_ASK_BRIEFLY),
                        has(GPUSONDE_ASK_IF_QUICK),
                        !has(GPUSONDE_ASK_LAST | GPUSONDE_ASK_OVERDUE)});
  }
  return requests;
}

void RequestQueue::answer_taken(std::vector<Reply> replies) {
  for (size_t i = 0; i < queue_.size(); ++i) {
    const Reply& reply = queue_[i]->reply = std::move(replies.at(i));
    queue_[i]->view = {sizeof(gpusonde_reply),
                       static_cast<gpusonde_reply_status>(reply.status),
                       reply.exit_code,
                       {reply.out.data(), reply.out.size()},
                       {reply.err.data(), reply.err.size()}};
  }
  queue_.clear();
}

}  // namespace gpusonde
