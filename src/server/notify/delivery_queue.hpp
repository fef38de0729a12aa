// Delivers one receiver's messages in order, from a thread of its own, until each is accepted.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/log/log.hpp"
#include "server/notify/message.hpp"
#include "server/store/state_store.hpp"

namespace gpusonde::notify {

struct Deliveries {
  std::string receiver;
  size_t waiting = 0;
  uint64_t sent = 0;
  uint64_t failed_attempts = 0;
  uint64_t dropped = 0;
  bool is_failing = false;
};

// Its methods are for one thread.
class DeliveryQueue {
 public:
  // It begins with what was left in the stored queue.
  DeliveryQueue(Receiver receiver, store::StateStore& state);
  ~DeliveryQueue();

  void change(Receiver receiver);
  // The messages are stored together with `changes`, and go out only after that has been tried.
  void send(std::vector<Message> messages, std::vector<store::StateStore::Change> changes);
  // For a message that only repeats others: it is left out if any is waiting, and is not stored.
  void repeat(std::vector<Message> messages);

  Deliveries deliveries() const;

 private:
  struct Delivery {
    std::string key;  // In the store; empty if it is not there.
    Message message;
    bool is_released = true;
  };
  // The store's thread may still hold it after the queue has gone.
  struct Queue {
    std::mutex mutex;
    std::condition_variable wake;
    std::deque<std::shared_ptr<Delivery>> waiting;
    Receiver receiver;
    Deliveries counts;
    bool has_changed = false;
  };

  void work();
  // Returns whether the delivery is done with.
  bool deliver(const Delivery& delivery, const Receiver& receiver);

  store::StateStore& state_;
  std::string kind_;
  uint64_t next_number_ = 0;
  log::Complaint down_complaint_;
  log::Complaint full_complaint_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace gpusonde::notify
