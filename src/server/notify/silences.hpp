// Silences keep new alerts from the receivers until they end. Any thread may use them.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/host_range.hpp"
#include "model/host_view.hpp"
#include "output/formats/json_value.hpp"
#include "server/store/state_store.hpp"

namespace gpusonde::notify {

struct Silence {
  std::string id;
  std::string host;  // Each of the three is a pattern, and empty for any. This one may be a range.
  std::string watch;
  std::string instance;
  Time created;
  Time until;
  std::string comment;
  std::shared_ptr<const HostMatcher> hosts = {};  // Of `host`. Null if that cannot be read.

  // Throws UserError.
  static Silence from_request(const Json& request, Time now);

  bool covers(const Alert& alert) const;
  Json to_json() const;
};

// A pattern for hosts, such as "gpu*", is not meant for the server's own alerts, unless it is "*".
bool names_host(const HostMatcher& hosts, const std::string& host);

// The first that covers it, or null.
const Silence* silence_for(const std::vector<Silence>& silences, const Alert& alert);

class Silences {
 public:
  explicit Silences(store::StateStore& state);

  // It returns once the silence is stored. Throws UserError.
  void add(const Silence& silence);
  std::optional<Silence> remove(const std::string& id);
  // Those that have not ended.
  std::vector<Silence> active(Time now);

 private:
  void store_now(store::StateStore::Change change);

  store::StateStore& state_;
  std::mutex mutex_;
  std::vector<Silence> silences_;
};

}  // namespace gpusonde::notify
