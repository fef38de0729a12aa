// The reply to --query-compute-apps, taken apart.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin.hpp"
#include "smi/complaint.hpp"

namespace nvidia::processes {

// Its text points into the reply.
struct Use {
  std::string_view gpu;
  unsigned pid = 0;
  std::optional<double> memory_mib;
  std::string_view program;
  bool is_not_found = false;  // nvidia-smi could not find its name.
};

struct Listing {
  std::vector<Use> uses;
  std::vector<smi::Complaint> complaints;
  // By UUID, the words of each card whose processes could not be listed.
  std::map<std::string_view, std::string_view, std::less<>> failures;
  bool has_nameless_failure = false;
  std::string unreadable_line;  // The first.
};

Listing read_listing(const Reply& reply);

}  // namespace nvidia::processes
