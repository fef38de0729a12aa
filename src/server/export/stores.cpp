#include "server/export/stores.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/event_loop.hpp"
#include "base/log/log.hpp"
#include "base/text.hpp"

namespace gpusonde::exporting {
namespace {

// With the server's collectors, this is about the 5,000 lines that InfluxDB asks for in a batch.
constexpr size_t kBatchRuns = 32;
constexpr Seconds kGathering{1};
constexpr Seconds kLongestPause{30};
constexpr Seconds kLastChance{5};

}  // namespace

// Its thread owns it too, since a plugin that never returns cannot be waited for.
class Stores::Queue {
 public:
  explicit Queue(const std::string& name)
      : subject_("The store " + in_quotes(name)), tally_{name} {}

  void use(std::shared_ptr<StorePlugin> plugin) {
    const std::lock_guard lock(mutex_);
    plugin_.swap(plugin);
  }

  void add(const std::shared_ptr<const Result>& result) {
    const std::lock_guard lock(mutex_);
    if (std::ranges::none_of(result->collections,
                             [&](const Collection& one) { return plugin_->takes(one); }))
      return;
    waiting_.push_back(result);
    drop_excess();
    if (waiting_.size() == 1 || waiting_.size() == kBatchRuns) changed_.notify_all();
  }

  StoreTally tally() {
    const std::lock_guard lock(mutex_);
    tally_.waiting_runs = waiting_.size() + batch_size_;
    return tally_;
  }

  void end() {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
    changed_.notify_all();
  }

  bool has_ended_by(Deadline deadline) {
    std::unique_lock lock(mutex_);
    return changed_.wait_until(lock, deadline, [&] { return has_ended_; });
  }

  // After this, its thread touches nothing that the server owns.
  void abandon() {
    const std::lock_guard lock(mutex_);
    if (!has_ended_) tell_of_loss(waiting_.size() + batch_size_);
    is_abandoned_ = true;
  }

  void work() {
    std::unique_lock lock(mutex_);
    for (Seconds pause{}; !is_ending_ || !waiting_.empty();) {
      changed_.wait(lock, [&] { return is_ending_ || !waiting_.empty(); });
      changed_.wait_for(lock, std::max(pause, kGathering), [&] {
        return is_ending_ || (pause == Seconds() && waiting_.size() >= kBatchRuns);
      });
      const bool is_last_try = is_ending_;
      const bool is_done = write_batch(lock);
      if (is_abandoned_) return;
      if (!is_done && is_last_try) break;
      pause = is_done ? Seconds() : std::clamp(2 * pause, kGathering, kLongestPause);
    }
    tell_of_loss(waiting_.size());
    waiting_.clear();
    plugin_.reset();
    has_ended_ = true;
    changed_.notify_all();
  }

 private:
  void tell_of_loss(size_t runs) const {
    if (runs > 0) log::warning(subject_ + " ends with " + counted(runs, "run") + " not written.");
  }

  void drop_excess() {
    const size_t most = plugin_->settings().most_waiting_runs;
    if (waiting_.size() <= most) return;
    tally_.dropped_runs += waiting_.size() - most;
    tally_.is_failing = true;
    waiting_.erase(waiting_.begin(), waiting_.end() - static_cast<ptrdiff_t>(most));
    lag_complaint_.raise(subject_ + " does not keep up, and has dropped " +
                         counted(tally_.dropped_runs, "run") + " so far.");
  }

  // Returns false if the batch is to be tried again.
  bool write_batch(std::unique_lock<std::mutex>& lock) {
    batch_size_ = std::min(waiting_.size(), kBatchRuns);
    const auto end = waiting_.begin() + static_cast<ptrdiff_t>(batch_size_);
    const Runs batch(waiting_.begin(), end);
    waiting_.erase(waiting_.begin(), end);
    const std::shared_ptr<StorePlugin> plugin = plugin_;
    lock.unlock();
    const gpusonde_store_outcome outcome = plugin->write(batch);
    lock.lock();
    batch_size_ = 0;
    if (is_abandoned_) return false;
    tally_.is_failing = outcome != GPUSONDE_STORE_WRITTEN;
    if (outcome == GPUSONDE_STORE_WRITTEN) {
      tally_.written_runs += batch.size();
      write_complaint_.end(subject_ + " takes samples again.");
      if (waiting_.size() < kBatchRuns)
        lag_complaint_.end(subject_ + " has caught up. It has dropped " +
                           counted(tally_.dropped_runs, "run") + " in all.");
    } else if (outcome == GPUSONDE_STORE_REJECTED) {
      tally_.dropped_runs += batch.size();
      write_complaint_.raise(subject_ + " has refused samples, which are dropped. " +
                             plugin->explanation());
    } else {
      waiting_.insert(waiting_.begin(), batch.begin(), batch.end());
      write_complaint_.raise(subject_ + " does not take samples, and is tried again. " +
                             plugin->explanation());
      drop_excess();
    }
    return outcome != GPUSONDE_STORE_RETRY;
  }

  const std::string subject_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<StorePlugin> plugin_;
  std::deque<std::shared_ptr<const Result>> waiting_;
  size_t batch_size_ = 0;  // Of the write that is under way.
  StoreTally tally_;
  log::Complaint write_complaint_;
  log::Complaint lag_complaint_;
  bool is_ending_ = false;
  bool has_ended_ = false;
  bool is_abandoned_ = false;
};

Stores::~Stores() {
  apply({});
  const Deadline deadline = deadline_in(kLastChance);
  for (const auto& queue : ending_) {
    if (!queue->has_ended_by(deadline)) queue->abandon();
  }
}

void Stores::apply(const std::vector<std::shared_ptr<StorePlugin>>& plugins) {
  auto before = std::exchange(queues_, {});
  for (const auto& plugin : plugins) {
    const std::string& name = plugin->settings().name;
    const auto known = before.extract(name);
    const auto& queue = queues_[name] = known ? known.mapped() : std::make_shared<Queue>(name);
    queue->use(plugin);
    if (!known) std::thread(&Queue::work, queue).detach();
  }
  std::erase_if(ending_, [](const auto& queue) { return queue->has_ended_by(Deadline()); });
  for (const auto& [name, queue] : before) ending_.emplace_back(queue)->end();
}

void Stores::add(const std::shared_ptr<const Result>& result) {
  for (const auto& [name, queue] : queues_) queue->add(result);
}

std::vector<StoreTally> Stores::tallies() const {
  std::vector<StoreTally> tallies;
  tallies.reserve(queues_.size());
  for (const auto& [name, queue] : queues_) tallies.push_back(queue->tally());
  return tallies;
}

}  // namespace gpusonde::exporting
