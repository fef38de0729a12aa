// The driver's lines in the kernel log, taken apart.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nvidia::xid {

enum class Source {
  kXid,
  kSxid,
  kResetRequired,  // An error of the driver's that has no Xid, and mostly no address.
  kUnreadable      // An Xid or SXid in a layout that we do not know.
};

// Its text points into the reply.
struct Line {
  double seconds = 0;  // Since the boot, as we ask for it; other stamps only keep their order.
  Source source = Source::kXid;
  std::string address;  // Never empty for an Xid or SXid.
  unsigned code = 0;
  std::optional<bool> is_fatal = true;  // Empty for an SXid whose line does not say.
  std::optional<unsigned> port;         // Of the switch.
  std::string_view program;
  std::string_view words;
};

struct Log {
  std::vector<Line> lines;
  std::map<std::string, std::string> uuids_by_address;
  size_t line_count = 0;  // Of any kind.
  double first_seconds = 0;
  double last_seconds = 0;
};

Log read_log(std::string_view text);

}  // namespace nvidia::xid
