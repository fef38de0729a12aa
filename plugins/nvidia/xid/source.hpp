// Gets the driver's lines from dmesg, or else from the journal. The target sends only the last few.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plugin.hpp"
#include "xid/log.hpp"

namespace nvidia::xid {

struct Fetched {
  std::vector<Log> logs;  // The older first. Empty if the collector has been failed.
  bool has_gap = false;
};

// `cursor` is how far this boot's log has been read, and from where. Empty while replies are
// awaited.
std::optional<Fetched> fetch_log(const Step& step, Entry& cursor);

// Makes the next fetch read this boot's log from its start.
void rewind_log(Entry& cursor);

}  // namespace nvidia::xid
