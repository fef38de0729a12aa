#include "server/http/host_table.hpp"

#include <cmath>

#include "base/secrets.hpp"
#include "base/text.hpp"
#include "model/devices.hpp"

namespace gpusonde::server {
namespace {

// Each holds a connection, and others must get through.
constexpr size_t kMostWaiting = 64;

std::shared_ptr<const HostView> as_of_now(std::shared_ptr<const HostView> view) {
  const Seconds age = std::chrono::steady_clock::now() - view->received;
  if (view->is_waiting || !view->result->was_reached() || age <= view->life) return view;
  auto old = std::make_shared<HostView>(*view);
  old->is_waiting = true;
  old->result = std::make_shared<const Result>(without_values(
      *view->result, "No run has ended for " + format_number(std::floor(age.count())) +
                         " s. Look at the server's log and load."));
  for (Alert& alert : old->alerts) alert.stale = true;
  return old;
}

}  // namespace

Result without_values(const Result& result, const std::string& why) {
  Result bare = result;
  bare.status = Level::kUnknown;
  bare.login = {Outcome::kUnreachable, Reason::kTimeout, why};
  bare.unlisted.clear();
  for (const Device& device : devices_of(result)) bare.unlisted.push_back(device);
  bare.pending.clear();
  for (Alert& alert : bare.alerts) {
    alert.stale = true;
    alert.value = {};
  }
  const SharedValue failure(*bare.login);
  for (Collection& collection : bare.collections)
    collection = empty_collection(collection.manifest, collection.watches, failure);
  return bare;
}

void HostTable::set_hosts(std::vector<HostView> hosts) {
  HostViews views;
  views.reserve(hosts.size());
  const std::lock_guard lock(mutex_);
  version_.epoch = random_hex(4);
  positions_.clear();
  for (HostView& view : hosts) {
    view.serial = ++version_.serial;
    positions_[view.result->host] = views.size();
    views.push_back(std::make_shared<const HostView>(std::move(view)));
  }
  hosts_.swap(views);
  posted_.notify_all();
}

void HostTable::post(HostView view) {
  auto made = std::make_shared<HostView>(std::move(view));
  std::shared_ptr<const HostView> other = made;  // The old view is freed outside the lock.
  const std::lock_guard lock(mutex_);
  made->serial = ++version_.serial;
  hosts_[positions_.at(made->result->host)].swap(other);
  if (waiting_ > 0) posted_.notify_all();
}

HostTable::Version HostTable::version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

std::optional<uint64_t> HostTable::serial_in(const std::string& version) const {
  const std::string prefix = this->version().epoch + "-";
  if (!version.starts_with(prefix)) return std::nullopt;
  const auto serial = parse_integer(version.substr(prefix.size()));
  return serial >= 0 ? std::optional(static_cast<uint64_t>(*serial)) : std::nullopt;
}

std::shared_ptr<const HostView> HostTable::posted(const std::string& host) const {
  const std::lock_guard lock(mutex_);
  const auto position = positions_.find(host);
  return position == positions_.end() ? nullptr : hosts_[position->second];
}

HostViews HostTable::all() const {
  std::unique_lock lock(mutex_);
  HostViews hosts = hosts_;
  lock.unlock();
  for (auto& view : hosts) view = as_of_now(std::move(view));
  return hosts;
}

HostViews HostTable::chosen(const std::string& host) {
  if (host.empty()) return all();
  const auto view = find(host);
  return view ? HostViews{view} : HostViews();
}

std::shared_ptr<const HostView> HostTable::find(const std::string& host, Seconds patience) {
  return await(host, patience, [](const HostView& view) { return !view.is_waiting; });
}

std::shared_ptr<const HostView> HostTable::find_after(const std::string& host, uint64_t runs,
                                                      Seconds patience) {
  return await(host, patience, [runs](const HostView& view) { return view.runs > runs; });
}

std::shared_ptr<const HostView> HostTable::await(
    const std::string& host, Seconds patience,
    const std::function<bool(const HostView&)>& is_awaited) {
  std::shared_ptr<const HostView> view;
  const auto is_settled = [&] {
    const auto position = positions_.find(host);
    view = position == positions_.end() ? nullptr : hosts_[position->second];
    return !view || is_awaited(*view) || is_closed_;
  };
  std::unique_lock lock(mutex_);
  ++waiting_;
  posted_.wait_for(lock, waiting_ > kMostWaiting ? Seconds(0) : patience, is_settled);
  --waiting_;
  lock.unlock();
  return view ? as_of_now(std::move(view)) : nullptr;
}

void HostTable::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  posted_.notify_all();
}

}  // namespace gpusonde::server
