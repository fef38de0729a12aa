// The latest of every host: the loop posts to it, and any thread reads it.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <string>

#include "model/host_view.hpp"

namespace gpusonde::server {

// The result with every collector failed for that reason, and its alerts stale.
Result without_values(const Result& result, const std::string& why);

class Board {
 public:
  void set_hosts(HostViews hosts);
  // Of a host that it has.
  void post(std::shared_ptr<const HostView> view);
  // As it was posted, however old. Null for an unknown host.
  std::shared_ptr<const HostView> posted(const std::string& host) const;

  // In these, a result that is too old has lost its values.
  HostViews all() const;
  // It waits that long for a host's first run. Null for an unknown host.
  std::shared_ptr<const HostView> find(const std::string& host, Seconds patience = {});

  // Ends all waiting, now and later.
  void close();

 private:
  mutable std::mutex mutex_;
  std::condition_variable posted_;
  HostViews hosts_;
  std::map<std::string, size_t> positions_;
  size_t waiting_ = 0;
  bool is_closed_ = false;
};

}  // namespace gpusonde::server
