#include "server/notify/delivery_queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "server/notify/attempt.hpp"

namespace gpusonde::notify {
namespace {

constexpr size_t kMostWaiting = 2000;
constexpr Seconds kFirstPause{1};
constexpr Seconds kLongestPause{60};

}  // namespace

DeliveryQueue::DeliveryQueue(Receiver receiver, store::StateStore& state)
    : state_(state), kind_("queue " + receiver.settings.name) {
  queue_->counts.receiver = receiver.settings.name;
  queue_->receiver = std::move(receiver);
  for (const auto& [key, text] : state.read(kind_)) {
    next_number_ = static_cast<uint64_t>(parse_integer(key).value_or(0)) + 1;
    try {
      queue_->waiting.push_back(std::make_shared<Delivery>(Delivery{key, message_from(text)}));
    } catch (const UserError& error) {
      log::error(error.what());
      state.put({{kind_, key, nullptr}});
    }
  }
  thread_ = std::thread([this] { work(); });
}

DeliveryQueue::~DeliveryQueue() {
  {
    const std::lock_guard lock(queue_->mutex);
    is_stopping_ = true;
  }
  queue_->wake.notify_one();
  thread_.join();
}

void DeliveryQueue::change(Receiver receiver) {
  const std::lock_guard lock(queue_->mutex);
  queue_->receiver = std::move(receiver);
  queue_->has_changed = true;
  queue_->wake.notify_one();
}

void DeliveryQueue::send(std::vector<Message> messages,
                         std::vector<store::StateStore::Change> changes) {
  std::vector<std::shared_ptr<Delivery>> added;
  std::unique_lock lock(queue_->mutex);
  for (Message& message : messages) {
    const auto& delivery = added.emplace_back(std::make_shared<Delivery>(
        Delivery{fmt::format("{:016}", next_number_++), std::move(message), false}));
    changes.push_back(
        {kind_, delivery->key, [delivery] { return stored_text(delivery->message); }});
    queue_->waiting.push_back(delivery);
  }
  // The first may be on its way, so it is the second that goes.
  while (queue_->waiting.size() > kMostWaiting) {
    changes.push_back({kind_, queue_->waiting[1]->key, nullptr});
    queue_->waiting.erase(queue_->waiting.begin() + 1);
    ++queue_->counts.dropped;
    full_complaint_.raise(queue_->receiver.name() +
                          " has 2,000 messages waiting, so the oldest are dropped.");
  }
  lock.unlock();
  state_.put(std::move(changes), [queue = queue_, added] {
    const std::lock_guard release_lock(queue->mutex);
    for (const auto& delivery : added) delivery->is_released = true;
    queue->wake.notify_one();
  });
}

void DeliveryQueue::repeat(std::vector<Message> messages) {
  const std::lock_guard lock(queue_->mutex);
  if (!queue_->waiting.empty()) return;
  for (Message& message : messages)
    queue_->waiting.push_back(std::make_shared<Delivery>(Delivery{"", std::move(message)}));
  queue_->wake.notify_one();
}

Deliveries DeliveryQueue::deliveries() const {
  const std::lock_guard lock(queue_->mutex);
  Deliveries counts = queue_->counts;
  counts.waiting = queue_->waiting.size();
  return counts;
}

void DeliveryQueue::work() {
  Queue& queue = *queue_;
  std::unique_lock lock(queue.mutex);
  std::set<std::string> failed;  // The addresses since the last pause; "" unless it is mail.
  Deadline retry_at;
  for (Seconds pause = kFirstPause;;) {
    queue.wake.wait(lock, [&] {
      return is_stopping_ || (!queue.waiting.empty() && queue.waiting.front()->is_released);
    });
    if (is_stopping_) return;
    const std::shared_ptr<const Delivery> delivery = queue.waiting.front();
    const Receiver receiver = queue.receiver;
    queue.has_changed = false;
    lock.unlock();
    const bool is_done = deliver(*delivery, receiver);
    // With a follower it is written at once, so that a kill seldom makes it go out twice.
    if (is_done && !delivery->key.empty()) state_.put({{kind_, delivery->key, nullptr}}, [] {});
    lock.lock();
    if (is_done) {
      queue.waiting.pop_front();
      if (failed.empty()) pause = kFirstPause;
    } else {
      if (failed.empty())
        retry_at =
            std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::milliseconds>(pause);
      failed.insert(delivery->message.to);
    }
    // A full mailbox holds up only its own mail.
    const auto has_not_failed = [&](const auto& one) { return !failed.contains(one->message.to); };
    const auto can_go_on = [&] {
      return is_stopping_ || queue.has_changed ||
             std::ranges::any_of(queue.waiting, has_not_failed);
    };
    if (failed.empty()) continue;
    queue.wake.wait_until(lock, retry_at, can_go_on);
    // The others go first even then, since a failure may take longer than the pause.
    std::stable_partition(queue.waiting.begin(), queue.waiting.end(), has_not_failed);
    if (queue.has_changed || std::chrono::steady_clock::now() >= retry_at) {
      failed.clear();
      pause = std::min(pause * 2, kLongestPause);
    }
  }
}

bool DeliveryQueue::deliver(const Delivery& delivery, const Receiver& receiver) {
  const Attempt answer = attempt(receiver, delivery.message, &is_stopping_);
  const bool is_taken = answer.outcome == Attempt::Outcome::kTaken;
  const bool is_refused = answer.outcome == Attempt::Outcome::kRefused;
  if (is_taken) {
    down_complaint_.end(receiver.name() + " takes messages again.");
  } else if (is_refused) {
    log::error(receiver.name() + " refused a message, which is dropped: " + answer.words);
  } else if (!is_stopping_) {
    down_complaint_.raise(
        receiver.name() +
        " does not take messages, which are kept and tried again: " + answer.words);
  }
  const std::lock_guard lock(queue_->mutex);
  ++(is_taken ? queue_->counts.sent : queue_->counts.failed_attempts);
  if (is_refused) ++queue_->counts.dropped;
  queue_->counts.is_failing = !is_taken;
  return is_taken || is_refused;
}

}  // namespace gpusonde::notify
