// The latest of every host: the loop posts to it, and any thread reads it.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "model/host_view.hpp"

namespace gpusonde::server {

// The result with every collector failed for that reason, and its alerts stale.
Result without_values(const Result& result, const std::string& why);

class HostTable {
 public:
  // A moment in the table's life, by which a client asks for what has changed since.
  struct Version {
    std::string epoch;  // Another for each list of hosts.
    uint64_t serial = 0;

    std::string text() const { return epoch + "-" + std::to_string(serial); }
  };

  void set_hosts(std::vector<HostView> hosts);
  // Of a host that it has.
  void post(HostView view);
  // As it was posted, however old. Null for an unknown host.
  std::shared_ptr<const HostView> posted(const std::string& host) const;

  // In these, a result that is too old has lost its values.
  HostViews all() const;
  // Of that host, or of all if it is empty.
  HostViews chosen(const std::string& host);
  // It waits that long for a host's first run. Null for an unknown host.
  std::shared_ptr<const HostView> find(const std::string& host, Seconds patience = {});
  // It waits that long for the host to have had more than `runs`.
  std::shared_ptr<const HostView> find_after(const std::string& host, uint64_t runs,
                                             Seconds patience);

  Version version() const;
  // Empty unless the text is a version of the present list of hosts.
  std::optional<uint64_t> serial_in(const std::string& version) const;

  // Ends all waiting, now and later.
  void close();

 private:
  std::shared_ptr<const HostView> await(const std::string& host, Seconds patience,
                                        const std::function<bool(const HostView&)>& is_awaited);

  mutable std::mutex mutex_;
  std::condition_variable posted_;
  HostViews hosts_;
  std::map<std::string, size_t> positions_;
  Version version_;
  size_t waiting_ = 0;
  bool is_closed_ = false;
};

}  // namespace gpusonde::server
