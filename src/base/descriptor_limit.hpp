#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstddef>

namespace gpusonde {

// Raises the limit on open files as far as is allowed and of use, and returns it.
inline size_t raise_descriptor_limit() {
  constexpr rlim_t kMostForLibssh = 65535;  // It keeps only 16 bits of a descriptor's number.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(limit.rlim_max, kMostForLibssh);
  setrlimit(RLIMIT_NOFILE, &limit);
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace gpusonde
