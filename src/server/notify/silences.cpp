#include "server/notify/silences.hpp"

#include <algorithm>
#include <future>

#include "base/secrets.hpp"
#include "config/value.hpp"
#include "model/event.hpp"
#include "server/notify/stored.hpp"

namespace gpusonde::notify {
namespace {

constexpr const char* kSilenceKind = "silence";
constexpr size_t kMostSilences = 1000;
constexpr size_t kLongestText = 500;

void take(const std::string& key, const Value& value, Silence& silence) {
  if (key == "host") {
    silence.host = value.text();
    silence.hosts = std::make_shared<const HostMatcher>(silence.host);
  } else if (key == "watch") {
    silence.watch = value.text();
  } else if (key == "instance") {
    silence.instance = value.text();
  } else if (key == "comment") {
    silence.comment = value.text();
  } else if (key == "duration") {
    silence.until = silence.created + std::chrono::ceil<std::chrono::seconds>(value.duration());
  } else if (key == "until") {
    silence.until = value.coming_moment(silence.created);
  } else {
    throw UserError("A silence has no field " + in_quotes(key) +
                    ". It has host, watch, instance, duration, until and comment.");
  }
}

}  // namespace

bool names_host(const HostMatcher& hosts, const std::string& host) {
  if (host != kServerHost) return hosts.matches(host);
  return hosts.names().contains(host) || hosts.matches("");
}

Silence Silence::from_request(const Json& request, Time now) {
  if (!request.is_object())
    throw UserError(R"(Send a JSON object, such as {"host": "gpu07", "duration": "2h"}.)");
  Silence silence;
  silence.id = random_hex(8);
  silence.created = now;
  for (const auto& item : request.items()) {
    const Setting setting{
        item.value().is_string() ? item.value().get<std::string>() : item.value().dump(), ""};
    const Value value(item.key(), setting);
    if (item.value().is_structured() || item.value().is_null() ||
        setting.value.size() > kLongestText)
      value.refuse("a short text");
    take(item.key(), value, silence);
  }
  if (silence.until <= now)
    throw UserError(
        R"(A silence needs an end in the future: "duration": "2h", or "until": "2027-01-31T08:00:00Z".)");
  if (silence.host.empty() && silence.watch.empty() && silence.instance.empty()) {
    throw UserError(
        R"(A silence needs a host, a watch or an instance. For all, give "host": "*".)");
  }
  return silence;
}

bool Silence::covers(const Alert& alert) const {
  return (host.empty() || (hosts && names_host(*hosts, alert.host))) &&
         (watch.empty() || matches_wildcard(watch, alert.watch)) &&
         (instance.empty() || names_instance(instance, alert.subject.id));
}

Json Silence::to_json() const {
  return {{"id", id},
          {"host", host},
          {"watch", watch},
          {"instance", instance},
          {"created", format_time(created)},
          {"until", format_time(until)},
          {"comment", comment}};
}

const Silence* silence_for(const std::vector<Silence>& silences, const Alert& alert) {
  const auto found = std::find_if(silences.begin(), silences.end(),
                                  [&](const Silence& one) { return one.covers(alert); });
  return found == silences.end() ? nullptr : &*found;
}

Silences::Silences(store::StateStore& state) : state_(state) {
  read_each(state, kSilenceKind, [&](const std::string& id, const Json& stored) {
    const auto text = [&](const char* key) { return stored.at(key).get<std::string>(); };
    silences_.push_back({id, text("host"), text("watch"), text("instance"),
                         parse_time(text("created")).value_or(Time()),
                         parse_time(text("until")).value_or(Time()), text("comment")});
    try {
      silences_.back().hosts = std::make_shared<const HostMatcher>(text("host"));
    } catch (const UserError& error) {
      log::warning("The silence " + in_quotes(id) + " matches no host. " + error.what());
    }
  });
}

void Silences::add(const Silence& silence) {
  if (active(silence.created).size() >= kMostSilences)
    throw UserError("There are 1,000 silences already. End some.");
  {
    const std::lock_guard lock(mutex_);
    silences_.push_back(silence);
  }
  store_now(stored_as(kSilenceKind, silence.id, silence.to_json()));
}

std::optional<Silence> Silences::remove(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(silences_, id, &Silence::id);
  if (found == silences_.end()) return std::nullopt;
  Silence silence = std::move(*found);
  silences_.erase(found);
  lock.unlock();
  store_now({kSilenceKind, id, nullptr});
  return silence;
}

std::vector<Silence> Silences::active(Time now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(silences_, [&](const Silence& one) {
    if (one.until <= now) state_.put({{kSilenceKind, one.id, nullptr}});
    return one.until <= now;
  });
  return silences_;
}

void Silences::store_now(store::StateStore::Change change) {
  const auto stored = std::make_shared<std::promise<void>>();
  const std::future<void> done = stored->get_future();
  state_.put({std::move(change)}, [stored] { stored->set_value(); });
  done.wait_for(std::chrono::seconds(5));
}

}  // namespace gpusonde::notify
