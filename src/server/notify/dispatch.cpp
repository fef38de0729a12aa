#include "server/notify/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/notify/alert_json.hpp"
#include "server/notify/routing.hpp"
#include "server/notify/stored.hpp"

namespace gpusonde::notify {
namespace {

using Status = Notice::Status;

constexpr int kStoredNewsVersion = 1;

// Whoever was told of an alert follows it to its end.
void keep_users(const Alert& told, Alert& next) {
  const auto before = told.affects.find(kUsersFact);
  if (before == told.affects.end()) return;
  std::vector<std::string>& users = next.affects[kUsersFact];
  for (const std::string& user : before->second) {
    if (std::ranges::count(users, user) == 0) users.push_back(user);
  }
}

}  // namespace

Dispatch::Dispatch(const Receiver& receiver, store::StateStore& state)
    : settings_(receiver.settings),
      kind_("told " + receiver.settings.name),
      news_kind_("news " + receiver.settings.name),
      state_(state),
      queue_(receiver, state) {
  read_each(state, kind_, [&](const std::string& key, const Json& stored) {
    told_[key] = alert_from(stored);
    if (stored.value("unwatched", false)) unwatched_.insert(key);
    if (stored.value("silenced", false)) silenced_.insert(key);
  });
  read_each(state, news_kind_, [&](const std::string& key, const Json& stored) {
    announced_[key] = alert_from(stored);
  });
}

void Dispatch::change(const Receiver& receiver) {
  settings_ = receiver.settings;
  queue_.change(receiver);
}

void Dispatch::note(const Alert& alert, AlertChange change) {
  if (change == AlertChange::kRaised) raised_since_[alert.key()] = alert;
  const bool is_unwatched = change == AlertChange::kUnwatched;
  const bool has_changed =
      is_unwatched ? unwatched_.insert(alert.key()).second : unwatched_.erase(alert.key()) > 0;
  const auto told = told_.find(alert.key());
  // Else a restart before the next message would call it resolved.
  if (has_changed && told != told_.end()) store_told(told->second);
}

void Dispatch::store_told(const Alert& told) {
  Json stored = to_json(told);
  stored["unwatched"] = unwatched_.contains(told.key());
  stored["silenced"] = silenced_.contains(told.key());
  state_.put({stored_as(kind_, told.key(), stored)});
}

// Alertmanager gets every standing alert again and again, and has silences of its own.
bool Dispatch::has_silence_ended(const Alert& told, bool is_silenced) {
  if (is_for_alertmanager()) return false;
  if (is_silenced && silenced_.insert(told.key()).second) store_told(told);
  return !is_silenced && silenced_.contains(told.key());
}

void Dispatch::announce(const Alert& news) {
  if (is_for_alertmanager() || !is_routed_to(settings_, news)) return;
  const std::string key = fmt::format("{:016}", announced_.size());
  announced_[key] = news;
  // Its cause is stored now, and does not come again after a restart.
  Json stored = to_json(news);
  stored["version"] = kStoredNewsVersion;
  state_.put({stored_as(news_kind_, key, stored)});
}

void Dispatch::tell_news() {
  std::vector<Notice> notices;
  std::vector<store::StateStore::Change> changes;
  for (auto& [key, news] : std::exchange(announced_, {})) {
    notices.push_back({std::move(news), Status::kNews});
    changes.push_back({news_kind_, key, nullptr});
  }
  queue_.send(messages_for(settings_, notices), std::move(changes));
}

std::vector<Notice> Dispatch::changes_to_tell(const std::vector<Alert>& standing,
                                              const std::vector<Silence>& silences) {
  std::map<std::string, const Alert*> current;
  for (const auto& [key, alert] : raised_since_) current[key] = &alert;
  for (const Alert& alert : standing) current[alert.key()] = &alert;

  std::vector<Notice> notices;
  for (const auto& [key, alert] : current) {
    const auto told = told_.find(key);
    const bool is_known = told != told_.end();
    const bool is_silenced = silence_for(silences, *alert) != nullptr;
    // To Alertmanager, other labels are another alert.
    if (is_known && !has_silence_ended(told->second, is_silenced) &&
        told->second.level == alert->level &&
        (!is_for_alertmanager() || told->second.labels == alert->labels)) {
      told->second.message = alert->message;
      continue;
    }
    if (is_silenced || (!is_known && (alert->is_folded() || !is_routed_to(settings_, *alert))))
      continue;
    if (is_known && is_for_alertmanager()) notices.push_back({told->second, Status::kResolved});
    notices.push_back({*alert, Status::kFiring});
    if (is_known) keep_users(told->second, notices.back().alert);
  }
  for (const auto& [key, alert] : told_) {
    if (!current.contains(key))
      notices.push_back({alert, unwatched_.contains(key) ? Status::kUnwatched : Status::kResolved});
  }
  return notices;
}

void Dispatch::tell(std::vector<Notice> notices) {
  std::vector<store::StateStore::Change> changes;
  for (const auto& [alert, status] : notices) {
    silenced_.erase(alert.key());
    if (status == Status::kFiring) {
      told_[alert.key()] = alert;
      changes.push_back(stored_as(kind_, alert.key(), to_json(alert)));
    } else {
      told_.erase(alert.key());
      changes.push_back({kind_, alert.key(), nullptr});
    }
  }
  // Another shard may have taken the host over, and Alertmanager ends by itself what nobody sends.
  if (is_for_alertmanager())
    std::erase_if(notices,
                  [](const Notice& notice) { return notice.status == Status::kUnwatched; });
  const auto rank = [](const Notice& notice) {
    return std::pair(notice.status == Status::kFiring, notice.alert.level);
  };
  std::stable_sort(notices.begin(), notices.end(),
                   [&](const Notice& a, const Notice& b) { return rank(a) > rank(b); });
  queue_.send(messages_for(settings_, notices), std::move(changes));
}

void Dispatch::repeat_all() {
  std::vector<Notice> notices;
  notices.reserve(told_.size() + 1);
  for (const auto& [key, alert] : told_) notices.push_back({alert, Status::kFiring});
  if (settings_.has_heartbeat) {
    Alert heartbeat;
    heartbeat.host = "gpusonde";
    heartbeat.watch = "heartbeat";
    heartbeat.subject = {SubjectKind::kFleet, "server"};
    heartbeat.since = wall_time();
    heartbeat.message = "gpusonde serve is running";
    heartbeat.action = "Be alarmed when this alert ends.";
    notices.push_back({std::move(heartbeat), Status::kFiring});
  }
  queue_.repeat(messages_for(settings_, notices));
}

void Dispatch::tick(const std::vector<Alert>& standing, const std::vector<Silence>& silences,
                    Deadline now) {
  if (!announced_.empty()) tell_news();
  std::vector<Notice> notices = changes_to_tell(standing, silences);
  if (notices.empty()) untold_since_.reset();
  if (!notices.empty() && !untold_since_) untold_since_ = now;
  if (untold_since_ && now - *untold_since_ >= settings_.group_wait) {
    tell(std::move(notices));
    untold_since_.reset();
  }
  if (!untold_since_) {
    raised_since_.clear();
    unwatched_.clear();
  }
  // It waits its turn behind what is queued, and is not lost for that.
  if (is_for_alertmanager() && (!repeated_ || now - *repeated_ >= kResendInterval) &&
      queue_.deliveries().waiting == 0) {
    repeat_all();
    repeated_ = now;
  }
}

}  // namespace gpusonde::notify
