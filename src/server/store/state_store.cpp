#include "server/store/state_store.hpp"

#include <array>
#include <utility>

namespace gpusonde::store {
namespace {

constexpr std::array<const char*, 1> kStateMigrations{
    "CREATE TABLE state (kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY "
    "(kind, key))"};
constexpr Database::Format kStateFormat{0x67707553, kStateMigrations, {}, true};  // "gpuS"

}  // namespace

StateStore::StateStore(const std::string& path)
    : database_(path, kStateFormat, Database::Access::kCreate), thread_([this] { work(); }) {}

StateStore::~StateStore() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

StateStore::Texts StateStore::read(const std::string& kind) {
  const std::scoped_lock lock(database_mutex_, mutex_);
  Texts texts;
  database_.run("SELECT key, value FROM state WHERE kind = ?", {kind},
                [&](const Row& row) { texts[row.text(0)] = row.text(1); });
  for (const auto& [name, text] : waiting_) {
    if (name.first == kind && text) texts[name.second] = text();
    if (name.first == kind && !text) texts.erase(name.second);
  }
  return texts;
}

void StateStore::put(std::vector<Change> changes, std::function<void()> then) {
  const std::lock_guard lock(mutex_);
  for (Change& change : changes)
    waiting_[{std::move(change.kind), std::move(change.key)}] = std::move(change.text);
  if (!then) return;
  followers_.push_back(std::move(then));
  wake_.notify_one();
}

void StateStore::work() {
  for (bool is_last = false; !is_last;) {
    std::vector<std::function<void()>> followers;
    {
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, std::chrono::milliseconds(is_failing_ ? 2000 : 500),
                     [&] { return is_stopping_ || !followers_.empty(); });
      is_last = is_stopping_;
      followers.swap(followers_);
    }
    write_waiting();
    for (const auto& follower : followers) follower();
  }
}

void StateStore::write_waiting() {
  const std::lock_guard database_lock(database_mutex_);
  Waiting batch;
  {
    const std::lock_guard lock(mutex_);
    batch.swap(waiting_);
  }
  if (batch.empty()) return;
  try {
    database_.transact([&] {
      for (const auto& [name, text] : batch) {
        if (text)
          database_.run("INSERT OR REPLACE INTO state VALUES (?, ?, ?)",
                        {name.first, name.second, text()});
        if (!text)
          database_.run("DELETE FROM state WHERE kind = ? AND key = ?", {name.first, name.second});
      }
    });
    is_failing_ = false;
    complaint_.end("State is being saved again, and nothing of it was lost.");
  } catch (const std::exception& error) {
    is_failing_ = true;
    complaint_.raise(std::string("State is not being saved. Polling and alerts go on, but a "
                                 "restart would lose what has changed. ") +
                     error.what());
    const std::lock_guard lock(mutex_);
    waiting_.merge(batch);  // What has come since is newer, and stays.
  }
}

}  // namespace gpusonde::store
