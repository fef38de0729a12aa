#include "server/board.hpp"

#include <cmath>

#include "model/text.hpp"

namespace gpusonde::server {
namespace {

// Each holds a connection, and others must get through.
constexpr size_t kMostWaiting = 64;

std::shared_ptr<const HostView> as_of_now(std::shared_ptr<const HostView> view) {
  const Seconds age = std::chrono::steady_clock::now() - view->received;
  if (view->is_waiting || !view->result->was_reached || age <= view->life) return view;
  auto old = std::make_shared<HostView>(*view);
  old->is_waiting = true;
  old->result = std::make_shared<const Result>(without_values(
      *view->result, "No run has ended for " + format_number(std::floor(age.count())) +
                         " s. Look at the server's log and load."));
  for (HeldAlert& alert : old->alerts) alert.is_stale = true;
  return old;
}

}  // namespace

Result without_values(const Result& result, const std::string& why) {
  Result bare = result;
  bare.status = Level::kUnknown;
  bare.was_reached = false;
  bare.pending.clear();
  for (Alert& alert : bare.alerts) {
    alert.stale = true;
    alert.value = {};
  }
  for (Collection& collection : bare.collections) {
    Collection failed;
    failed.manifest = collection.manifest;
    failed.watches = collection.watches;
    failed.failure = {Outcome::kUnreachable, "timeout", why};
    collection = std::move(failed);
  }
  return bare;
}

void Board::set_hosts(HostViews hosts) {
  const std::lock_guard lock(mutex_);
  hosts_.swap(hosts);
  positions_.clear();
  for (size_t i = 0; i < hosts_.size(); ++i) positions_[hosts_[i]->result->host] = i;
  posted_.notify_all();
}

void Board::post(std::shared_ptr<const HostView> view) {
  const std::lock_guard lock(mutex_);
  hosts_[positions_.at(view->result->host)].swap(view);
  if (waiting_ > 0) posted_.notify_all();
}

std::shared_ptr<const HostView> Board::posted(const std::string& host) const {
  const std::lock_guard lock(mutex_);
  const auto position = positions_.find(host);
  return position == positions_.end() ? nullptr : hosts_[position->second];
}

HostViews Board::all() const {
  std::unique_lock lock(mutex_);
  HostViews hosts = hosts_;
  lock.unlock();
  for (auto& view : hosts) view = as_of_now(std::move(view));
  return hosts;
}

std::shared_ptr<const HostView> Board::find(const std::string& host, Seconds patience) {
  std::shared_ptr<const HostView> view;
  const auto is_settled = [&] {
    const auto position = positions_.find(host);
    view = position == positions_.end() ? nullptr : hosts_[position->second];
    return !view || !view->is_waiting || is_closed_;
  };
  std::unique_lock lock(mutex_);
  ++waiting_;
  posted_.wait_for(lock, waiting_ > kMostWaiting ? Seconds(0) : patience, is_settled);
  --waiting_;
  lock.unlock();
  return view ? as_of_now(std::move(view)) : nullptr;
}

void Board::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  posted_.notify_all();
}

}  // namespace gpusonde::server
